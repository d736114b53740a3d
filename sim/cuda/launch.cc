// Modules and launches. The kernels are linked into this library, whatever image is loaded.
#include <algorithm>
#include <cstring>

#include "block.h"

namespace sim {
namespace {

struct Kernel {
  void (*entry)(const char*);
  size_t parameter_bytes;
  uint32_t max_threads;
};

std::map<std::string, Kernel>& kernels() {
  static std::map<std::string, Kernel> registered;
  return registered;
}

struct Function {
  std::string name;
  const Device* device;
  uint32_t shared_limit;
};

struct Module {
  const Device* device;
  std::map<std::string, Function> functions;
};

// The ids of the SMs that take blocks.
std::vector<uint32_t> working_sms(const Device& device, const Settings& gpu) {
  std::vector<uint32_t> ids;
  for (int i = 0; i < device.sm_count(); i++) {
    const uint32_t id = i * gpu.number("sm_id_step");
    if (!gpu.has("absent_sm") || id != gpu.number("absent_sm")) ids.push_back(id);
  }
  return ids;
}

std::vector<int64_t> faulty_sms(Device& device, const Settings& gpu, const std::string& kernel) {
  if (kernel.rfind(gpu.text("faulty_kernel"), 0) != 0) return {};
  if (gpu.has("faulty_launches") && ++device.faulty_launches > static_cast<uint64_t>(gpu.number("faulty_launches"))) return {};
  return gpu.numbers("faulty_sms");
}

double duration_ns(const Settings& gpu, int sms) {
  const double pin_bytes_per_ns = 2.0 * kMemoryClockKhz * kBusWidthBits / 8 / 1e6, flops_per_ns = 4096.0 * sms;
  return 100 + std::max(running.bytes / (pin_bytes_per_ns * gpu.number("memory_percent") / 100),
                        running.tensor_flops / (flops_per_ns * gpu.number("tensor_percent") / 100));
}

Result run_grid(Device& device, const Function& function, Dim3 grid, Dim3 block, uint32_t shared_bytes, const char* parameters) {
  constexpr unsigned char kStale = 0xd5;
  constexpr size_t kFence = 256;
  alignas(128) static unsigned char shared[kSharedOptIn + kFence];

  const Settings gpu = device.settings();
  const std::vector<uint32_t> sms = working_sms(device, gpu);
  const std::vector<int64_t> faulty = faulty_sms(device, gpu, function.name), slow = gpu.numbers("slow_sm");
  running = {};
  running.grid_size = grid;
  running.block_size = block;
  running.shared = shared;

  for (uint32_t i = 0; i < grid.x; i++) {
    running.block = {i, 0, 0};
    running.sm = sms[i % sms.size()];
    running.faulty = std::count(faulty.begin(), faulty.end(), running.sm);
    running.cycles_per_tick = std::count(slow.begin(), slow.end(), running.sm) ? 20000 : 10000;
    memset(shared, kStale, shared_bytes + kFence);
    if (const Result error = run_block(kernels().at(function.name).entry, parameters, i % 2)) return error;
    if (std::count(shared + shared_bytes, shared + shared_bytes + kFence, kStale) != kFence) return kIllegalAddress;
  }
  device.settle_memory();
  device.clock_ns += duration_ns(gpu, sms.size());
  return kSuccess;
}

}  // namespace

Registration::Registration(const char* name, void (*entry)(const char*), size_t parameter_bytes, uint32_t max_threads) {
  kernels()[name] = {entry, parameter_bytes, max_threads};
}

void check_access(uintptr_t address, size_t size) {
  if (address % size) abort_block(kMisalignedAddress);
  const auto [start, length] = current->allocation_of(address, size);
  if (!length) abort_block(kIllegalAddress);
  running.valid_from = start;
  running.valid_to = start + length;
}

}  // namespace sim

using namespace sim;

EXPORT int cuModuleLoadData(Module** module, const void* image) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    if (memcmp(image, "\x50\xed\x55\xba", 4)) return kInvalidImage;  // a fatbin's magic number
    return *module = new Module{&device, {}}, kSuccess;
  });
}

EXPORT int cuModuleUnload(Module* module) {
  return in_context(__func__, [&](Device&, const Staged&) { return delete module, kSuccess; });
}

EXPORT int cuModuleGetFunction(Function** function, Module* module, const char* name) {
  return in_context(__func__, [&](Device&, const Staged&) {
    if (!kernels().count(name)) return kNotFound;
    *function = &module->functions.try_emplace(name, Function{name, module->device, kSharedPerBlock}).first->second;
    return kSuccess;
  });
}

EXPORT int cuFuncSetAttribute(Function* function, int attribute, uint32_t value) {
  return in_context(__func__, [&](Device&, const Staged&) {
    constexpr int kMaxDynamicShared = 8;
    if (attribute != kMaxDynamicShared || value > kSharedOptIn) return kInvalidValue;
    return function->shared_limit = value, kSuccess;
  });
}

// Parameters must come as one buffer, in `extra`: {1, buffer, 2, &size, 0}.
EXPORT int cuLaunchKernel(Function* function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z, uint32_t x, uint32_t y,
                          uint32_t z, uint32_t shared_bytes, void*, void** separate, void** extra) {
  const auto launch = [&](Device& device, const Staged&) {
    const Kernel& kernel = kernels().at(function->name);
    const uint64_t threads = uint64_t{x} * y * z;
    if (function->device != &device) return kInvalidHandle;
    if (grid_x == 0 || grid_x > INT32_MAX || grid_y != 1 || grid_z != 1) return kInvalidValue;
    if (threads == 0 || threads > kernel.max_threads || z > 64 || shared_bytes > function->shared_limit) return kInvalidValue;
    if (separate || !extra || *static_cast<size_t*>(extra[3]) != kernel.parameter_bytes) return kInvalidValue;
    // As on a GPU, a fault inside the kernel is reported by the calls that follow.
    device.sticky = run_grid(device, *function, {grid_x, 1, 1}, {x, y, z}, shared_bytes, static_cast<char*>(extra[1]));
    return kSuccess;
  };
  return in_context(__func__, launch, "kernel=" + function->name);
}
