// What the simulated libcuda lends to a library that brings kernels of its own.
#pragma once

#include <functional>

#include "../scenario.h"

namespace sim {

struct LibraryKernel {
  // The address and size of all that it reads or writes.
  std::vector<std::pair<const void*, size_t>> buffers;
  double flops;
  std::function<void()> run;
};

}  // namespace sim

// The current context's GPU, or kNoGpu.
EXPORT int simCurrentGpu();

// Returns a CUresult. As on a GPU, a fault inside the kernel is reported by the calls that follow.
EXPORT int simLaunchLibraryKernel(const sim::LibraryKernel& kernel);
