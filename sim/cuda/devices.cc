// Initialisation, devices, contexts and events.
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "driver.h"

namespace sim {

std::mutex driver_mutex;
thread_local Device* current;

static std::vector<Device> devices;
static std::atomic<bool> ready;

bool initialised() { return ready; }

Device* device_at(int ordinal) {
  return ready && static_cast<size_t>(ordinal) < devices.size() ? &devices[ordinal] : nullptr;
}

static std::optional<int> attribute(const Device& device, int id) {
  const Settings gpu = device.settings();
  switch (id) {
    case 8: return kSharedPerBlock;
    case 16: return device.sm_count();
    case 17: return gpu.has("display");
    case 18: return gpu.has("integrated");
    case 36: return kMemoryClockKhz;
    case 37: return gpu.number("bus_width");
    case 38: return 1 << 20;  // L2
    case 39: return 512;      // threads per SM: few, since each costs a fiber
    case 75: return gpu.number("arch") / 10;
    case 76: return gpu.number("arch") % 10;
    case 81: return device.shared_opt_in() + 1024;
    case 95: return 1;  // cooperative launch
    case 97: return device.shared_opt_in();
    default: return std::nullopt;
  }
}

struct Event {
  const Device* device;
  std::optional<double> time_ns;
};

}  // namespace sim

using namespace sim;

EXPORT int cuInit(unsigned flags) {
  // Like the driver, it reads the environment once and keeps to its first answer.
  static const Result result = find_visible(*scenario(), devices);
  if (const Staged staged = stage("cuInit", devices.size() == 1 ? devices[0].gpu : kNoGpu); staged.code) return *staged.code;
  if (flags) return kInvalidValue;
  const std::lock_guard lock(driver_mutex);
  for (size_t i = 0; !ready && i < devices.size(); i++) devices[i].ordinal = i;
  ready = result == kSuccess;
  return result;
}

EXPORT int cuDriverGetVersion(int* version) {
  if (const Staged staged = stage(__func__, kNoGpu); staged.code) return *staged.code;
  *version = scenario()->node.number("cuda");
  return kSuccess;
}

EXPORT int cuDeviceGetCount(int* count) {
  if (const Staged staged = stage(__func__, kNoGpu); staged.code) return *staged.code;
  if (!initialised()) return kNotInitialized;
  *count = devices.size();
  return kSuccess;
}

EXPORT int cuDeviceGet(int* handle, int ordinal) {
  return on_device(__func__, ordinal, [&](Device&) { return *handle = ordinal, kSuccess; });
}

EXPORT int cuDeviceGetUuid_v2(unsigned char* uuid, int ordinal) {
  return on_device(__func__, ordinal, [&](Device& device) {
    const std::string hex = scenario()->uuid(device.gpu, device.mig_slot);
    for (int i = 0; i < 16; i++) uuid[i] = stoi(hex.substr(2 * i, 2), nullptr, 16);
    return kSuccess;
  });
}

EXPORT int cuDeviceGetAttribute(int* value, int id, int ordinal) {
  return on_device(__func__, ordinal, [&](Device& device) {
    const std::optional<int> found = attribute(device, id);
    return found ? *value = *found, kSuccess : kInvalidValue;
  });
}

EXPORT int cuDevicePrimaryCtxRetain(Device** context, int ordinal) {
  return on_device(__func__, ordinal, [&](Device& device) {
    const Settings gpu = device.settings();
    const bool prohibited = gpu.number("compute_mode") == 2, taken = gpu.number("compute_mode") == 3 && gpu.has("processes");
    if (prohibited || taken) return kDeviceUnavailable;
    device.retains++;
    *context = &device;
    return kSuccess;
  });
}

EXPORT int cuDevicePrimaryCtxGetState(int ordinal, unsigned* flags, int* active) {
  return on_device(__func__, ordinal, [&](Device& device) { return *flags = 0, *active = device.retains > 0, kSuccess; });
}

// A further context is a device of its own, with its own memory.
EXPORT int cuCtxCreate_v2(Device** context, unsigned, int ordinal) {
  return on_device(__func__, ordinal, [&](Device& device) {
    return *context = current = new Device{device.gpu, device.mig_slot, ordinal}, kSuccess;
  });
}

EXPORT int cuCtxDestroy_v2(Device* context) {
  return on_device(__func__, context->ordinal, [&](Device& primary) {
    if (context == &primary) return kInvalidContext;
    if (context == current) current = nullptr;
    if (context->memory) munmap(context->memory, context->memory_bytes);
    return delete context, kSuccess;
  });
}

EXPORT int cuCtxGetCurrent(Device** context) {
  return on_device(__func__, current ? current->ordinal : 0, [&](Device&) { return *context = current, kSuccess; });
}

EXPORT int cuCtxSetCurrent(Device* context) {
  return on_device(__func__, context ? context->ordinal : 0, [&](Device&) { return current = context, kSuccess; });
}

EXPORT int cuCtxGetDevice(int* ordinal) {
  return in_context(__func__, [&](Device& device, const Staged&) { return *ordinal = device.ordinal, kSuccess; });
}

// Work is done as it is asked for, so there is never anything to wait on.
EXPORT int cuCtxSynchronize() {
  return in_context(__func__, [](Device&, const Staged&) { return kSuccess; });
}

// A stream only names its context.
EXPORT int cuStreamCreate(Device** stream, unsigned) {
  return in_context(__func__, [&](Device& device, const Staged&) { return *stream = &device, kSuccess; });
}

EXPORT int cuStreamSynchronize(Device* stream) {
  return in_context(__func__, [&](Device& device, const Staged&) { return stream == &device ? kSuccess : kInvalidHandle; });
}

EXPORT int cuStreamDestroy_v2(Device* stream) {
  return in_context(__func__, [&](Device& device, const Staged&) { return stream == &device ? kSuccess : kInvalidHandle; });
}

EXPORT int cuEventCreate(Event** event, unsigned) {
  return in_context(__func__, [&](Device& device, const Staged&) { return *event = new Event{&device, {}}, kSuccess; });
}

EXPORT int cuEventDestroy_v2(Event* event) {
  return in_context(__func__, [&](Device&, const Staged&) { return delete event, kSuccess; });
}

EXPORT int cuEventRecord(Event* event, void*) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    return event->device == &device ? event->time_ns = device.clock_ns, kSuccess : kInvalidHandle;
  });
}

EXPORT int cuEventSynchronize(Event*) {
  return in_context(__func__, [](Device&, const Staged&) { return kSuccess; });
}

EXPORT int cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return in_context(__func__, [&](Device&, const Staged&) {
    if (!start->time_ns || !end->time_ns) return kInvalidHandle;
    *milliseconds = (*end->time_ns - *start->time_ns) / 1e6;
    return kSuccess;
  });
}

// For the simulated NVML: whether this process is at work on the GPU.
EXPORT bool simGpuInUse(int gpu) {
  const std::lock_guard lock(driver_mutex);
  return ready && std::any_of(devices.begin(), devices.end(), [&](Device& d) { return d.gpu == gpu && d.clock_ns > 0; });
}
