// The plain C++ twin of kernels/include/system.cuh.
#pragma once

#include "ptx.cuh"

namespace gpud {

inline void add_across_gpus(uint64_t* cell, uint64_t addend) { atomicAdd(cell, addend); }

}  // namespace gpud
