// Each unit of an SM at full rate, for as long as the host asks.
#include "mixed.cuh"
#include "storage.cuh"

namespace gpud {

template <class U>
struct OneUnit {
  __device__ static uint32_t run(Block, const PerSmArgs& args, Batch batch) { return run_unit<U>(args.scalar_operands, batch); }
};

__device__ inline void mix_units(Block block, const PerSmArgs& args) {
  Checksums checksums;
  for_each_batch(args, [&](Batch batch) {
    checksums.add(batch, run_some_unit(args.scalar_operands, batch));
    if (args.memory.data) checksums.add_faults(count_bad_packs(block, args, batch));
  });
  checksums.finish(block, args);
}

// Keeps 240 registers live in each of 256 threads: 94% of the register file. Each
// step is reversible, so a bit that flips at any time is still wrong at the end.
struct Registers {
  __device__ static uint32_t run(Block, const PerSmArgs& args, Batch batch) {
    constexpr uint32_t kHeld = 240;
    const uint32_t seed = next_random(load(static_cast<const uint32_t*>(args.operands)) + batch.salt + lane());
    uint32_t held[kHeld];
#pragma unroll
    for (uint32_t i = 0; i < kHeld; i++) held[i] = seed * (2 * i + 1) + i;
#pragma unroll 1
    for (uint32_t step = 0; step < batch.steps; step++) {
#pragma unroll
      for (uint32_t i = 0; i < kHeld; i++) held[i] = result<Unit::kInteger>(held[i] * kGolden) ^ (held[(i + 1) % kHeld] >> 7);
    }
    Digest digest;
#pragma unroll
    for (const uint32_t word : held) digest.add(word);
    return digest.value;
  }
};

// A step writes all the shared memory that a block may have, and reads it back.
struct SharedMemory {
  __device__ static void put(uint4* to, uint4 pack) { *to = pack; }
  __device__ static uint4 get(const uint4* from) { return *from; }

  __device__ static uint32_t run(Block, const PerSmArgs& args, Batch batch) {
    uint4* packs = dynamic_shared<uint4>();
    const uint32_t count = args.shared_bytes / sizeof(uint4);
    Digest digest;
    for (uint32_t step = 0; step < batch.steps; step++) {
      const StoragePattern pattern(args, 2 * batch.index + step, 0);
      pattern.write(packs, count, put);
      __syncthreads();
      digest.add(pattern.read<Unit::kShared>(packs, count, get));
      __syncthreads();
    }
    return digest.value;
  }
};

PER_SM_KERNEL(sm_integer_rate, sustain<OneUnit<IntegerUnit>>)
PER_SM_KERNEL(sm_float32_rate, sustain<OneUnit<Float32Unit>>)
PER_SM_KERNEL(sm_float64_rate, sustain<OneUnit<Float64Unit>>)
PER_SM_KERNEL(sm_float16_rate, sustain<OneUnit<Float16Unit>>)
#if __CUDA_ARCH__ >= 800
PER_SM_KERNEL(sm_bfloat16_rate, sustain<OneUnit<BFloat16Unit>>)
#endif
PER_SM_KERNEL(sm_conversion_rate, sustain<OneUnit<ConversionUnit>>)
PER_SM_KERNEL(sm_special_rate, sustain<OneUnit<SpecialUnit>>)
PER_SM_KERNEL(sm_shuffle_rate, sustain<OneUnit<ShuffleUnit>>)
PER_SM_KERNEL(sm_registers, sustain<Registers>)
PER_SM_KERNEL(sm_shared, sustain<SharedMemory>)
PER_SM_KERNEL(sm_mixed, mix_units)

}  // namespace gpud
