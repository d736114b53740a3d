// What reaches beyond one GPU. sim/shim/system.cuh is the plain C++ twin.
#pragma once

#include <ptx.cuh>

namespace gpud {

// Atomic among GPUs, where the link between them has native atomics. A plain atomicAdd is so only within one.
__device__ inline void add_across_gpus(uint64_t* cell, uint64_t addend) {
  atomicAdd_system(reinterpret_cast<unsigned long long*>(cell), static_cast<unsigned long long>(addend));
}

}  // namespace gpud
