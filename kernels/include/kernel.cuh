// How every kernel is entered. Its blocks do not take their work from blockIdx
// but from a Block, which the host can move to another SM and trace back to it.
#pragma once

#include <ptx.cuh>

namespace gpud {

constexpr uint32_t kWarp = 32;
constexpr uint32_t kAllLanes = 0xffffffff;

struct Placement {
  uint64_t* trace;  // if not null, receives each Block's SM, sealed
  uint32_t blocks;  // at most gridDim.x; the rest of the grid idles
  uint32_t shift;   // below gridDim.x
};

struct Block {
  uint32_t index, count;
};

__device__ inline uint32_t lane() { return threadIdx.x % kWarp; }
__device__ inline uint32_t warp() { return threadIdx.x / kWarp; }

// Pairs a value that the host cannot predict with its complement, so that the
// host can still tell whether it arrived whole.
__device__ inline uint64_t sealed(uint32_t value) { return uint64_t{~value} << 32 | value; }

__device__ inline bool enter(const Placement& placement, Block& block) {
  block = {blockIdx.x + placement.shift, placement.blocks};
  if (block.index >= gridDim.x) block.index -= gridDim.x;
  if (block.index >= block.count) return false;
  if (placement.trace && (threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
    placement.trace[block.index] = sealed(sm_id());
  }
  return true;
}

}  // namespace gpud

// KERNEL(name, Args, (launch bounds), body) exports body(Block, const Args&).
#define KERNEL(name, Args, bounds, ...)                    \
  ENTRY(name, Args, bounds) {                              \
    Block block;                                           \
    if (enter(placement, block)) __VA_ARGS__(block, args); \
  }
