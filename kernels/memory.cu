// Writes patterns to memory and reads them back.
#include "pattern.cuh"
#include "reduce.cuh"

namespace gpud {

constexpr uint32_t kMemoryThreads = 256, kMemoryPacks = 4, kFaultsKept = 8;

// What a verifying pass found. It starts as zeros.
struct Tally {
  // Of every word read. The host knows it, which proves that all were read.
  unsigned long long sum;
  unsigned long long bad_words;
  struct {
    uint64_t address, bits;
  } faults[kFaultsKept];
};

struct MemoryArgs {
  Words* data;
  uint64_t packs;
  Pattern pattern;
  Tally* tally;
  uint32_t descending, unused;
};

__device__ __noinline__ void record_fault(Tally* tally, const uint64_t* word, uint64_t bits) {
  const uint64_t slot = atomicAdd(&tally->bad_words, 1ull);
  if (slot < kFaultsKept) tally->faults[slot] = {reinterpret_cast<uintptr_t>(word), bits};
}

// Calls visit(first) for each of this thread's tiles, whose packs lie kMemoryThreads apart.
template <class Visit>
__device__ inline void each_tile(Block block, const MemoryArgs& args, Visit visit) {
  constexpr uint64_t kTile = kMemoryThreads * kMemoryPacks;
  const uint64_t tiles = args.packs / kTile;
  for (uint64_t tile = block.index; tile < tiles; tile += block.count) {
    visit((args.descending ? tiles - 1 - tile : tile) * kTile + threadIdx.x);
  }
}

__device__ inline void write_pattern(Block block, const MemoryArgs& args) {
  each_tile(block, args, [&](uint64_t first) {
#pragma unroll
    for (uint32_t k = 0; k < kMemoryPacks; k++) {
      const uint64_t pack = first + k * kMemoryThreads;
      store(args.data + pack, args.pattern.at(pack));
    }
  });
}

// With kInvert, leaves the pattern's complement behind: one leg of moving inversions.
template <bool kInvert>
__device__ inline void verify_pattern(Block block, const MemoryArgs& args) {
  uint64_t sum = 0;
  each_tile(block, args, [&](uint64_t first) {
    Words got[kMemoryPacks];
#pragma unroll
    for (uint32_t k = 0; k < kMemoryPacks; k++) got[k] = load(args.data + first + k * kMemoryThreads);
#pragma unroll
    for (uint32_t k = 0; k < kMemoryPacks; k++) {
      const uint64_t pack = first + k * kMemoryThreads;
      const Words want = args.pattern.at(pack);
#pragma unroll
      for (int i = 0; i < Words::kSize; i++) {
        sum += got[k].at[i];
        if (got[k].at[i] != want.at[i]) record_fault(args.tally, args.data[pack].at + i, got[k].at[i] ^ want.at[i]);
      }
      if (kInvert) store(args.data + pack, Words{{~want.at[0], ~want.at[1]}});
    }
  });
  sum = block_reduce(sum, Sum{});
  if (threadIdx.x == 0) atomicAdd(&args.tally->sum, static_cast<unsigned long long>(sum));
}

KERNEL(memory_write, MemoryArgs, (kMemoryThreads), write_pattern)
KERNEL(memory_verify, MemoryArgs, (kMemoryThreads), verify_pattern<false>)
KERNEL(memory_invert, MemoryArgs, (kMemoryThreads), verify_pattern<true>)

}  // namespace gpud
