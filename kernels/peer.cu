// Sums over memory that may be another GPU's. The host orders the launches, so no kernel waits for one.
#include <system.cuh>

#include "kernel.cuh"
#include "pattern.cuh"

namespace gpud {

constexpr uint32_t kPeerThreads = 256, kPeerPacks = 4;

struct AddArgs {
  Words* sum;
  const Words* addend;
  uint64_t tiles;
};

// One step of an all-reduce. All of a tile's loads are issued first, to hide the link's latency.
__device__ inline void add_words(Block block, const AddArgs& args) {
  for (uint64_t tile = block.index; tile < args.tiles; tile += block.count) {
    const uint64_t first = tile * kPeerThreads * kPeerPacks + threadIdx.x;
    Words addends[kPeerPacks];
#pragma unroll
    for (uint32_t k = 0; k < kPeerPacks; k++) addends[k] = load(args.addend + first + k * kPeerThreads);
#pragma unroll
    for (uint32_t k = 0; k < kPeerPacks; k++) {
      Words* place = args.sum + first + k * kPeerThreads;
      const Words own = load(place);
      store(place, Words{{own.at[0] + addends[k].at[0], own.at[1] + addends[k].at[1]}});
    }
  }
}

struct AtomicArgs {
  Words* tile;
  Pattern pattern;
};

// Every block adds the pattern to the same tile.
__device__ inline void add_atomically(Block, const AtomicArgs& args) {
  for (uint32_t pack = threadIdx.x; pack < kPeerThreads * kPeerPacks; pack += kPeerThreads) {
    const Words addend = args.pattern.at(pack);
#pragma unroll
    for (int i = 0; i < Words::kSize; i++) add_across_gpus(args.tile[pack].at + i, addend.at[i]);
  }
}

KERNEL(peer_add, AddArgs, (kPeerThreads), add_words)
KERNEL(peer_atomics, AtomicArgs, (kPeerThreads), add_atomically)

}  // namespace gpud
