// The caches, and the paths through them that plain loads and stores do not take.
// Each pattern is read back while it is still in the cache under test.
#include "storage.cuh"

// 64 KiB, in which each 2 KiB of random bits is followed by its complement.
CONSTANT_ARRAY(cache_constants, uint64_t, 8192)

namespace gpud {

// A batch writes the block's scratch memory, and each step reads all of it through L1.
// The kernel asks for no shared memory, which leaves the room to L1.
struct L1 {
  __device__ static uint32_t run(Block block, const PerSmArgs& args, Batch batch) {
    const StoragePattern pattern(args, batch.index, block.index);
    uint4* packs = args.scratch_of<uint4>(block);
    const uint32_t count = args.scratch_bytes / sizeof(uint4);
    pattern.write(packs, count, store<uint4>);
    __syncthreads();
    Digest digest;
    for (uint32_t step = 0; step < batch.steps; step++) digest.add(pattern.read<Unit::kCache>(packs, count, load_through_l1));
    __syncthreads();
    return digest.value;
  }
};

// The blocks' scratch memory together is as large as L2. A batch takes the next quarter
// of it, which fits even where each half of L2 keeps its own copy. A step writes that
// quarter and reads it back several times.
struct L2 {
  static constexpr uint32_t kParts = 4, kReads = 4;

  __device__ static uint32_t run(Block block, const PerSmArgs& args, Batch batch) {
    const uint32_t count = args.scratch_bytes / sizeof(uint4) / kParts;
    uint4* packs = args.scratch_of<uint4>(block) + batch.index % kParts * count;
    Digest digest;
    for (uint32_t step = 0; step < batch.steps; step++) {
      const StoragePattern pattern(args, 2 * batch.index + step, block.index);
      pattern.write(packs, count, store<uint4>);
      __syncthreads();
      for (uint32_t read = 0; read < kReads; read++) digest.add(pattern.read<Unit::kCache>(packs, count, load_from_l2));
      __syncthreads();
    }
    return digest.value;
  }
};

// An array that is indexed at run time lives in local memory, as spilled registers do.
struct LocalMemory {
  static constexpr uint32_t kPacks = 16;

  __device__ static uint32_t run(Block, const PerSmArgs& args, Batch batch) {
    uint4 packs[kPacks];
    Digest digest;
    for (uint32_t step = 0; step < batch.steps; step++) {
      const StoragePattern pattern(args, 2 * batch.index + step, threadIdx.x);
      const uint32_t write_order = batch.index % kPacks, read_order = write_order ^ args.zero;
#pragma unroll
      for (uint32_t i = 0; i < kPacks; i++) packs[i ^ write_order] = pattern.at(i);
#pragma unroll
      for (uint32_t i = 0; i < kPacks; i++) digest.add(pattern.checksum(result<Unit::kCache>(packs[i ^ read_order])));
    }
    return digest.value;
  }
};

// A batch reads the next 2 KiB, which is what the innermost constant cache holds, again
// and again. Each warp has its own part of that.
struct ConstantCache {
  static constexpr uint32_t kWords = 32;

  __device__ static uint32_t run(Block, const PerSmArgs&, Batch batch) {
    const uint32_t first = (batch.index * kSmWarps + warp()) * kWords % (sizeof(cache_constants) / sizeof(uint64_t));
    Digest digest;
#pragma unroll 1
    for (uint32_t step = 0; step < batch.steps; step++) {
      uint32_t sum = 0;
#pragma unroll
      for (uint32_t i = 0; i < kWords; i++) sum = fold(sum, word_sum(result<Unit::kCache>(cache_constants[first + (i ^ step)])));
      digest.add(sum);
    }
    return digest.value;
  }
};

#if __CUDA_ARCH__ >= 800
// A batch writes the block's scratch memory, and each step copies it to shared memory:
// half through L1 and half past it. Each step lays the packs out differently, so that a
// copy that never lands leaves a wrong one.
struct AsyncCopies {
  static constexpr uint32_t kEach = 8, kPacks = kEach * kSmThreads;

  __device__ static uint32_t run(Block block, const PerSmArgs& args, Batch batch) {
    const StoragePattern pattern(args, batch.index, block.index);
    uint4 *from = args.scratch_of<uint4>(block), *to = dynamic_shared<uint4>();
    pattern.write(from, kPacks, store<uint4>);
    __syncthreads();
    Digest digest;
    for (uint32_t step = 0; step < batch.steps; step++) {
#pragma unroll
      for (uint32_t k = 0; k < kEach; k += 2) {
        const uint32_t i = k * kSmThreads + threadIdx.x;
        copy_async<true>(to + (i ^ step), from + i);
        copy_async<false>(to + ((i + kSmThreads) ^ step), from + i + kSmThreads);
      }
      wait_for_copies();
      __syncthreads();
      digest.add(pattern.read<Unit::kCache>(to, kPacks, [](const uint4* pack) { return *pack; }));
      __syncthreads();
    }
    return digest.value;
  }
};
#endif

// Every warp adds to the same cells, and then each thread works on a cell of its own,
// whose old values it can predict. Cell i lies `stride` words after cell i - 1.
__device__ inline uint32_t run_atomics(uint32_t* cells, uint32_t stride, uint32_t seed, Batch batch) {
  constexpr uint32_t kRounds = 4;
  uint32_t *own = cells + threadIdx.x * stride, *sum = cells + (kSmThreads + lane()) * stride;
  uint32_t *largest = sum + kWarp * stride, *count = largest + kWarp * stride;
  uint32_t random = next_random(seed + batch.salt + threadIdx.x);
  atomicExch(own, random);
  if (warp() == 0) {
    atomicExch(sum, 0);
    atomicExch(largest, 0);
    atomicExch(count, 0);
  }
  __syncthreads();

  Digest digest;
  for (uint32_t step = 0; step < batch.steps * kRounds; step++) {
    random = next_random(random);
    atomicAdd(sum, random);
    atomicMax(largest, random);
    atomicAdd(reinterpret_cast<float*>(count), static_cast<float>(random >> 28));
    const uint32_t old = result<Unit::kCache>(atomicAdd(own, random));
    digest.add(old);
    digest.add(result<Unit::kCache>(atomicCAS(own, old + random, ~old)));
  }
  __syncthreads();
  if (warp() == 0) {
    digest.add(atomicExch(sum, 0));
    digest.add(atomicExch(largest, 0));
    digest.add(atomicExch(count, 0));
  }
  return digest.value;
}

// The blocks' cells are interleaved, so that all SMs contend for every line of L2 that holds them.
struct GlobalAtomics {
  __device__ static uint32_t run(Block block, const PerSmArgs& args, Batch batch) {
    const uint32_t seed = load(static_cast<const uint32_t*>(args.operands));
    return run_atomics(reinterpret_cast<uint32_t*>(args.scratch) + block.index, block.count, seed, batch);
  }
};

struct SharedAtomics {
  __device__ static uint32_t run(Block, const PerSmArgs& args, Batch batch) {
    return run_atomics(dynamic_shared<uint32_t>(), 1, load(static_cast<const uint32_t*>(args.operands)), batch);
  }
};

PER_SM_KERNEL(cache_l1, sustain<L1>)
PER_SM_KERNEL(cache_l2, sustain<L2>)
PER_SM_KERNEL(cache_local, sustain<LocalMemory>)
PER_SM_KERNEL(cache_constant, sustain<ConstantCache>)
#if __CUDA_ARCH__ >= 800
PER_SM_KERNEL(cache_async_copy, sustain<AsyncCopies>)
#endif
PER_SM_KERNEL(cache_global_atomics, sustain<GlobalAtomics>)
PER_SM_KERNEL(cache_shared_atomics, sustain<SharedAtomics>)

}  // namespace gpud
