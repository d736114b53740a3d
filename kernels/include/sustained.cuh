// A sustained kernel is a per-SM kernel that works for as many steps as the host asks.
// The steps come in batches, each of which ends in a checksum of all its results.
// The host knows the first batch's checksum. Later batches take other operands, most
// kernels by the launch's salt, and the SMs are compared on those.
#pragma once

#include "per_sm.cuh"

namespace gpud {

struct Batch {
  uint32_t index, steps;
  uint32_t salt;  // 0 in the first batch
};

// Calls f(Batch) until the launch's steps are done.
template <class F>
__device__ inline void for_each_batch(const PerSmArgs& args, F f) {
  uint32_t left = args.steps;
#pragma unroll 1
  for (uint32_t index = 0; left > 0; index++) {
    const uint32_t steps = min(left, index == 0 ? args.first_steps : args.batch_steps);
    f(Batch{index, steps, index == 0 ? 0 : (args.salt + index) * kGolden});
    left -= steps;
  }
}

// A linear congruential generator, which costs one instruction.
__device__ inline uint32_t next_random(uint32_t x) { return x * kGolden + 1; }

// Adds a word to a checksum. In a plain sum, two flips of the top bit would cancel.
__device__ inline uint32_t fold(uint32_t checksum, uint32_t word) { return (checksum << 1 | checksum >> 31) + word; }

// What tensor kernels multiply a checksum by before they add the next element, so that
// one in the wrong place shows. The host needs no layout for the first batch's plain sum.
__device__ inline uint32_t place_weight(Batch batch) { return batch.index == 0 ? 1 : kGolden; }

// What one thread has to show for a launch.
class Checksums {
 public:
  __device__ void add(Batch batch, uint32_t checksum) {
    if (batch.index == 0) exact_ += checksum;
    agreed_.add(checksum);
  }

  // Records faults that the kernel itself has seen. The host expects none, so they
  // show even if every SM has the same.
  __device__ void add_faults(uint32_t count) { exact_ += count; }

  // The results are each warp's exact word, then each warp's agreed word.
  __device__ void finish(Block block, const PerSmArgs& args) const {
    const uint32_t exact = warp_sum(exact_), agreed = warp_sum(agreed_.value);
    const Slab slab(block, args);
    if (lane() == 0) {
      slab.put(warp(), exact);
      slab.put(kSmWarps + warp(), agreed);
    }
    slab.sign(static_cast<uint32_t>(clock64()) - started_);
  }

 private:
  const uint32_t started_ = clock64();
  uint32_t exact_ = 0;
  Digest agreed_ = {threadIdx.x};
};

// Work::run(block, args, batch) does one batch and returns its checksum.
template <class Work>
__device__ inline void sustain(Block block, const PerSmArgs& args) {
  Checksums checksums;
  for_each_batch(args, [&](Batch batch) { checksums.add(batch, Work::run(block, args, batch)); });
  checksums.finish(block, args);
}

__device__ inline uint32_t word_sum(uint32_t x) { return x; }
__device__ inline uint32_t word_sum(int32_t x) { return x; }
__device__ inline uint32_t word_sum(uint64_t x) { return static_cast<uint32_t>(x) + static_cast<uint32_t>(x >> 32); }
__device__ inline uint32_t word_sum(float x) { return bit_cast<uint32_t>(x); }
__device__ inline uint32_t word_sum(double x) { return word_sum(bit_cast<uint64_t>(x)); }
__device__ inline uint32_t word_sum(uint4 x) { return x.x + x.y + x.z + x.w; }

}  // namespace gpud
