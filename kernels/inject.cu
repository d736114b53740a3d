// Flips one bit of data, to rehearse a fault.
#include "kernel.cuh"

namespace gpud {

struct FlipArgs {
  uint8_t* byte;
  uint32_t bit, unused;
};

__device__ inline void flip(Block, const FlipArgs& args) { *args.byte ^= 1 << args.bit; }

KERNEL(flip_bit, FlipArgs, (1), flip)

}  // namespace gpud
