// A per-SM kernel runs the same work once on every SM: a block takes all the shared
// memory there is, so no two fit on one. Each block fills a slab of the output, and
// on a sound card all slabs hold the same results.
#pragma once

#include "kernel.cuh"
#include "numeric.cuh"
#include "pattern.cuh"

namespace gpud {

// Two warps for each of an SM's four schedulers.
constexpr uint32_t kSmThreads = 256;
constexpr uint32_t kSmWarps = kSmThreads / kWarp;

// An odd multiplier that spreads bits well.
constexpr uint32_t kGolden = 0x9e3779b1;

// Device memory that holds a pattern.
struct PatternedMemory {
  const Words* data;
  uint64_t packs;
  Pattern pattern;
};

struct PerSmArgs {
  const void* operands;
  unsigned char* slabs;
  unsigned char* scratch;
  uint32_t slab_bytes, shared_bytes;
  uint32_t scratch_bytes;  // of each block
  uint32_t steps, first_steps, batch_steps, salt;
  uint32_t zero;  // which the compiler cannot know
  // What mixed.cuh works on. Either may be null.
  const uint32_t* scalar_operands;
  PatternedMemory memory;

  template <class T>
  __device__ T* scratch_of(Block block) const {
    return reinterpret_cast<T*>(scratch + uint64_t{block.index} * scratch_bytes);
  }
};

// A slab starts with these, which differ from SM to SM. The results follow.
struct WarpRecord {
  uint64_t slot, cycles;  // sealed
};

class Slab {
 public:
  __device__ Slab(Block block, const PerSmArgs& args)
      : records_(reinterpret_cast<WarpRecord*>(args.slabs + uint64_t{block.index} * args.slab_bytes)) {}

  __device__ void put(uint32_t index, uint32_t word) const {
    store(reinterpret_cast<uint32_t*>(records_ + kSmWarps) + index, word);
  }

  // Every warp signs once, with the cycles that it timed, if any.
  __device__ void sign(uint32_t cycles = 0) const {
    if (lane() == 0) records_[warp()] = {sealed(warp_slot()), sealed(cycles)};
  }

 private:
  WarpRecord* records_;
};

// Folds a thread's results into one word. Each step is a bijection, so one wrong
// result always shows. All NaNs count as the same value.
struct Digest {
  uint32_t value = 1;

  __device__ void add(uint32_t x) { value = ((value << 13 | value >> 19) + x) * kGolden; }
  __device__ void add(int32_t x) { add(static_cast<uint32_t>(x)); }
  __device__ void add(uint64_t x) {
    add(static_cast<uint32_t>(x));
    add(static_cast<uint32_t>(x >> 32));
  }
  __device__ void add(float x) { add(x != x ? ~uint32_t{0} : bit_cast<uint32_t>(x)); }
  __device__ void add(double x) { add(x != x ? ~uint64_t{0} : bit_cast<uint64_t>(x)); }
};

__device__ inline uint32_t warp_sum(uint32_t x) {
#pragma unroll
  for (uint32_t distance = kWarp / 2; distance > 0; distance /= 2) x += __shfl_xor_sync(kAllLanes, x, distance);
  return x;
}

}  // namespace gpud

#define PER_SM_KERNEL(name, ...) KERNEL(name, PerSmArgs, (kSmThreads, 1), __VA_ARGS__)
