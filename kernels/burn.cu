// Tensor, float and memory work at once, on every SM, all of it checked.
#include "pattern.cuh"
#include "tile.cuh"

namespace gpud {

// In each step, for each thread. The loads are in flight while the rest computes.
constexpr uint32_t kBurnPacks = 4, kBurnProducts = 8, kBurnChains = 8, kBurnLinks = 2;

struct BurnArgs {
  CensusArgs census;
  const Words* data;
  uint64_t packs;  // a whole number of tiles, and no fewer than there are blocks
  Pattern pattern;
};

__device__ inline void burn_steps(Block block, const BurnArgs& args) {
  constexpr uint64_t kTile = kCensusThreads * kBurnPacks;
  ProductStream stream(static_cast<const half*>(args.census.operands));
  float chains[kBurnChains];
#pragma unroll
  for (uint32_t i = 0; i < kBurnChains; i++) chains[i] = (lane() * kBurnChains + i) * 0x1p-8f;

  uint32_t sound_packs = 0;
  uint64_t first = block.index * kTile + threadIdx.x;
  for (uint32_t step = 0; step < args.census.steps; step++) {
    Words got[kBurnPacks];
#pragma unroll
    for (uint32_t k = 0; k < kBurnPacks; k++) got[k] = load(args.data + first + k * kCensusThreads);
#pragma unroll
    for (uint32_t product = 0; product < kBurnProducts; product++) {
      stream.step();
      // x² - 1.9 is bounded and chaotic, so an error grows and never fades.
#pragma unroll
      for (uint32_t i = 0; i < kBurnLinks * kBurnChains; i++) {
        float& x = chains[i % kBurnChains];
        x = __fmaf_rn(x, x, -1.9f);
      }
    }
#pragma unroll
    for (uint32_t k = 0; k < kBurnPacks; k++) {
      const Words want = args.pattern.at(first + k * kCensusThreads);
      sound_packs += got[k].at[0] == want.at[0] && got[k].at[1] == want.at[1];
    }
    first += block.count * kTile;
    if (first >= args.packs) first -= args.packs;
  }

  Digest exact, agreed;
  stream.digest(exact, agreed);
#pragma unroll
  for (const float x : chains) agreed.add(x);
  const Slab slab(block, args.census);
  slab.put(threadIdx.x, sound_packs);
  slab.put(kCensusThreads + threadIdx.x, exact.value);
  slab.put(2 * kCensusThreads + threadIdx.x, agreed.value);
  slab.sign();
}

KERNEL(burn, BurnArgs, (kCensusThreads, 1), burn_steps)

}  // namespace gpud
