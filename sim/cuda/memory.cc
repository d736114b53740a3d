// Device memory, its faults, and copies. A device pointer is an address in this process.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "peers.h"

namespace sim {

std::pair<uintptr_t, size_t> Device::allocation_of(uintptr_t address, size_t size) const {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return {};
  --found;
  if (size > found->second || address - found->first > found->second - size) return {};
  return *found;
}

void Device::settle_memory() const {
  const Settings gpu = settings();
  // Each is OFFSET,BIT.
  if (const auto at = gpu.numbers("stuck_high"); memory && at.size() == 2) memory[at[0]] |= 1 << at[1];
  if (const auto at = gpu.numbers("stuck_low"); memory && at.size() == 2) memory[at[0]] &= ~(1 << at[1]);
}

namespace {

constexpr size_t kAlignment = 512;

void map_memory(Device& device) {
  if (device.memory) return;
  const Settings gpu = device.settings();
  device.memory_bytes = gpu.number("memory") / (device.mig_slot < 0 ? 1 : 2);
  void* memory = mmap(nullptr, device.memory_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) die("cannot map the GPU's memory");
  madvise(memory, device.memory_bytes, MADV_HUGEPAGE);
  device.memory = static_cast<char*>(memory);

  // The pages at these offsets are one and the same.
  const int page = memfd_create("alias", MFD_CLOEXEC);
  if (ftruncate(page, getpagesize())) die("cannot make an aliased page");
  for (const int64_t offset : gpu.numbers("alias")) {
    if (mmap(device.memory + offset, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, page, 0) == MAP_FAILED) {
      die("an alias must be at the start of a page");
    }
  }
  close(page);
}

size_t aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

size_t free_bytes(const Device& device) {
  size_t used = device.settings().number("used");
  for (const auto& [address, size] : device.allocations) used += aligned(size);
  return device.memory_bytes - std::min(used, device.memory_bytes);
}

bool holds(const Device& device, uintptr_t address, size_t size) {
  const auto constant = device.constants.find(address);
  return constant != device.constants.end() ? size <= constant->second : device.allocation_of(address, size).second != 0;
}

void copy(void* to, const void* from, size_t size, bool corrupt, uint64_t ordinal) {
  memmove(to, from, size);
  if (corrupt) static_cast<char*>(to)[(ordinal * 0x9e3779b97f4a7c15 >> 20) % size] ^= 1 << ordinal % 8;
}

int copy_over_link(const char* call, void* to, const void* from, uintptr_t on_device, size_t size) {
  return in_context(call, [&](Device& device, const Staged& staged) {
    if (!holds(device, on_device, size)) return kInvalidValue;
    copy(to, from, size, staged.corrupt, staged.ordinal);
    device.settle_memory();
    device.clock_ns += size / host_link_bytes_per_ns(device.settings());
    return kSuccess;
  });
}

void* pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

}  // namespace
}  // namespace sim

using namespace sim;

EXPORT int cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    map_memory(device);
    return *free = free_bytes(device), *total = device.memory_bytes, kSuccess;
  });
}

EXPORT int cuMemAlloc_v2(uintptr_t* address, size_t size) {
  const auto allocate = [&](Device& device, const Staged&) {
    if (size == 0) return kInvalidValue;
    map_memory(device);
    auto start = reinterpret_cast<uintptr_t>(device.memory);
    const uintptr_t end = start + device.memory_bytes;
    for (const auto& [taken, taken_size] : device.allocations) {
      if (taken - start >= size) break;
      start = taken + aligned(taken_size);
    }
    if (size > free_bytes(device) || size > end - start) return kOutOfMemory;
    device.allocations[start] = size;
    *address = start;
    return kSuccess;
  };
  return in_context(__func__, allocate, "bytes=" + std::to_string(size));
}

EXPORT int cuMemFree_v2(uintptr_t address) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    return device.allocations.erase(address) ? kSuccess : kInvalidValue;
  });
}

EXPORT int cuMemHostAlloc(void** memory, size_t size, unsigned) {
  return in_context(__func__, [&](Device&, const Staged&) {
    return posix_memalign(memory, getpagesize(), size) ? kOutOfMemory : kSuccess;
  });
}

EXPORT int cuMemFreeHost(void* memory) {
  return in_context(__func__, [&](Device&, const Staged&) { return free(memory), kSuccess; });
}

EXPORT int cuMemsetD8_v2(uintptr_t to, unsigned char value, size_t size) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    if (!holds(device, to, size)) return kInvalidValue;
    memset(pointer(to), value, size);
    device.settle_memory();
    return kSuccess;
  });
}

EXPORT int cuMemcpyHtoD_v2(uintptr_t to, const void* from, size_t size) {
  return copy_over_link(__func__, pointer(to), from, to, size);
}

EXPORT int cuMemcpyDtoH_v2(void* to, uintptr_t from, size_t size) {
  return copy_over_link(__func__, to, pointer(from), from, size);
}

EXPORT int cuMemcpyHtoDAsync_v2(uintptr_t to, const void* from, size_t size, void*) {
  return copy_over_link(__func__, pointer(to), from, to, size);
}

EXPORT int cuMemcpyDtoHAsync_v2(void* to, uintptr_t from, size_t size, void*) {
  return copy_over_link(__func__, to, pointer(from), from, size);
}

EXPORT int cuMemcpyDtoD_v2(uintptr_t to, uintptr_t from, size_t size) {
  return in_context(__func__, [&](Device& device, const Staged& staged) {
    if (!holds(device, to, size) || !holds(device, from, size)) return kInvalidValue;
    copy(pointer(to), pointer(from), size, staged.corrupt, staged.ordinal);
    device.settle_memory();
    return kSuccess;
  });
}

EXPORT int cuMemcpyPeerAsync(uintptr_t to, Device* target, uintptr_t from, Device* source, size_t size, Device* stream) {
  return in_context(__func__, [&](Device& device, const Staged& staged) {
    if (!target || !source || !holds(*target, to, size) || !holds(*source, from, size)) return kInvalidValue;
    if (stream && stream != &device) return kInvalidHandle;
    const PeerLink link(*source, *target);
    link.hang_if_staged("cuMemcpyPeerAsync");
    copy(pointer(to), pointer(from), size, staged.corrupt || link.corrupts(), staged.ordinal);
    target->settle_memory();
    const bool crowded = static_cast<int64_t>(staged.ordinal) <= device.settings().number("slow_peer_copies");
    device.clock_ns += (crowded ? 4 : 1) * size / link.bytes_per_ns();
    return kSuccess;
  });
}
