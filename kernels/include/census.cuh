// A census kernel runs the same work once on every SM: a block takes all the shared
// memory there is, so no two fit on one. Each block fills a slab of the output, and
// on a sound card all slabs hold the same results.
#pragma once

#include "kernel.cuh"
#include "numeric.cuh"

namespace gpud {

// Two warps for each of an SM's four schedulers.
constexpr uint32_t kCensusThreads = 256;
constexpr uint32_t kCensusWarps = kCensusThreads / kWarp;

struct CensusArgs {
  const void* operands;
  unsigned char* slabs;
  uint32_t slab_bytes, shared_bytes, steps, unused;
};

// A slab starts with these, which differ from SM to SM. The results follow.
struct WarpRecord {
  uint64_t slot, cycles;  // sealed
};

class Slab {
 public:
  __device__ Slab(Block block, const CensusArgs& args)
      : records_(reinterpret_cast<WarpRecord*>(args.slabs + uint64_t{block.index} * args.slab_bytes)) {}

  __device__ void put(uint32_t index, uint32_t word) const {
    store(reinterpret_cast<uint32_t*>(records_ + kCensusWarps) + index, word);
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

  __device__ void add(uint32_t x) { value = ((value << 13 | value >> 19) + x) * 0x9e3779b1; }
  __device__ void add(int32_t x) { add(static_cast<uint32_t>(x)); }
  __device__ void add(uint64_t x) {
    add(static_cast<uint32_t>(x));
    add(static_cast<uint32_t>(x >> 32));
  }
  __device__ void add(float x) { add(x != x ? ~uint32_t{0} : bit_cast<uint32_t>(x)); }
  __device__ void add(double x) { add(x != x ? ~uint64_t{0} : bit_cast<uint64_t>(x)); }
};

// A census whose one result for each thread is work(args, digest).
template <void (*work)(const CensusArgs&, Digest&)>
__device__ inline void census(Block block, const CensusArgs& args) {
  Digest digest;
  work(args, digest);
  const Slab slab(block, args);
  slab.put(threadIdx.x, digest.value);
  slab.sign();
}

}  // namespace gpud

#define CENSUS_KERNEL(name, ...) KERNEL(name, CensusArgs, (kCensusThreads, 1), __VA_ARGS__)
