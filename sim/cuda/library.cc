#include "library.h"

#include "driver.h"

using namespace sim;

EXPORT int simCurrentGpu() { return current ? current->gpu : kNoGpu; }

EXPORT int simLaunchLibraryKernel(const LibraryKernel& kernel) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    for (const auto& [address, size] : kernel.buffers) {
      if (size && !device.allocation_of(reinterpret_cast<uintptr_t>(address), size).second) {
        device.sticky = kIllegalAddress;
        return kSuccess;
      }
    }
    kernel.run();
    device.settle_memory();
    device.clock_ns += kernel.flops / (4096.0 * device.sm_count());
    return kSuccess;
  });
}
