// The pattern with which an SM's own storage and the caches are tested. Every word has
// a value of its own, and a pass with the complement follows each plain one.
#pragma once

#include "sustained.cuh"

namespace gpud {

class StoragePattern {
 public:
  // The host knows the first two passes. `key` makes the stored bits differ from those of
  // other blocks or threads, so that a mix-up of their addresses shows.
  __device__ StoragePattern(const PerSmArgs& args, uint32_t pass, uint32_t key)
      : seed_(load(static_cast<const uint32_t*>(args.operands)) + pass / 2 * (args.salt | 1)),
        flip_(pass % 2 ? ~0u : 0),
        key_(key * kGolden) {}

  __device__ uint4 at(uint32_t pack) const {
    const uint32_t word = seed_ + 4 * pack * kGolden, mask = flip_ ^ key_;
    return {word ^ mask, (word + kGolden) ^ mask, (word + 2 * kGolden) ^ mask, (word + 3 * kGolden) ^ mask};
  }

  // What a pack that was read back adds to a checksum. It is the same under any key.
  __device__ uint32_t checksum(uint4 got) const { return word_sum(uint4{got.x ^ key_, got.y ^ key_, got.z ^ key_, got.w ^ key_}); }

  __device__ void write(uint4* to, uint32_t packs, void (*put)(uint4*, uint4)) const {
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < packs; i += kSmThreads) put(to + i, at(i));
  }

  // Reads from the far end, so that another warp reads a pack than wrote it.
  template <Unit kUnit>
  __device__ uint32_t read(const uint4* from, uint32_t packs, uint4 (*get)(const uint4*)) const {
    uint32_t sum = 0;
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < packs; i += kSmThreads) sum = fold(sum, checksum(result<kUnit>(get(from + (packs - 1 - i)))));
    return sum;
  }

 private:
  uint32_t seed_, flip_, key_;
};

}  // namespace gpud
