// The state behind the simulated libcuda.
#pragma once

#include <mutex>

#include "../scenario.h"

namespace sim {

enum Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kDeviceUnavailable = 46,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNoBinaryForGpu = 209,
  kPeerAccessUnsupported = 217,
  kInvalidHandle = 400,
  kNotFound = 500,
  kIllegalAddress = 700,
  kPeerAccessAlreadyEnabled = 704,
  kPeerAccessNotEnabled = 705,
  kTooManyPeers = 711,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
  kInvalidClusterSize = 912,
};

constexpr uint32_t kSharedPerBlock = 48 << 10, kMostShared = 227 << 10;
constexpr int kMemoryClockKhz = 2'000'000;

// A GPU or MIG instance that this process can see. It is its own primary context.
struct Device {
  int gpu, mig_slot;
  int ordinal = 0, retains = 0;
  int sticky = kSuccess;
  double clock_ns = 0;  // virtual: only the work done moves it
  uint64_t faulty_launches = 0;
  std::vector<const Device*> peers = {};

  char* memory = nullptr;
  size_t memory_bytes = 0;
  std::map<uintptr_t, size_t> allocations = {}, constants = {};

  Settings settings() const { return scenario()->gpus.at(gpu); }
  int sm_count() const { return mig_slot < 0 ? settings().number("sms") : 2; }
  // Little, since tests fill it, but Hopper's own kernels need all that a real one has.
  uint32_t shared_opt_in() const { return settings().number("arch") == 90 ? kMostShared : 63 << 10; }

  // The allocation that holds all these bytes, or a size of zero.
  std::pair<uintptr_t, size_t> allocation_of(uintptr_t address, size_t size) const;
  // Forces the stuck bits back. Whatever writes to memory calls it afterwards.
  void settle_memory() const;
};

// Held by every call, though not while the scenario makes it wait.
extern std::mutex driver_mutex;
extern thread_local Device* current;

// Null before cuInit, or if there is no such ordinal.
Device* device_at(int ordinal);
bool initialised();

// Reads CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER.
Result find_visible(const Scenario& scenario, std::vector<Device>& visible);

// The frame of a call about one device.
template <class Body>
int on_device(const char* call, int ordinal, Body body) {
  Device* device = device_at(ordinal);
  if (const Staged staged = stage(call, device ? device->gpu : kNoGpu); staged.code) return *staged.code;
  if (!device) return initialised() ? kInvalidDevice : kNotInitialized;
  const std::lock_guard lock(driver_mutex);
  return body(*device);
}

// The frame of a call that needs a current context, and fails after a sticky error.
template <class Body>
int in_context(const char* call, Body body, const std::string& detail = "") {
  const Staged staged = stage(call, current ? current->gpu : kNoGpu, detail);
  if (staged.code) return *staged.code;
  if (!current) return initialised() ? kInvalidContext : kNotInitialized;
  const std::lock_guard lock(driver_mutex);
  return current->sticky ? current->sticky : static_cast<int>(body(*current, staged));
}

}  // namespace sim
