// Modules and launches. The kernels are linked into this library, whatever image is loaded.
#include <algorithm>
#include <cstring>

#include "block.h"
#include "faults.h"
#include "peers.h"

namespace sim {
namespace {

struct Kernel {
  void (*entry)(const char*);
  size_t parameter_bytes;
  uint32_t max_threads, cluster_blocks;
};

std::map<std::string, Kernel>& kernels() {
  static std::map<std::string, Kernel> registered;
  return registered;
}

struct Constant {
  void* data;
  size_t bytes;
};

std::map<std::string, Constant>& constants() {
  static std::map<std::string, Constant> registered;
  return registered;
}

// Whether the real images hold code for the kernel that this card can run. A kernel that
// they do not list yet runs everywhere.
Result check_architecture(const std::string& kernel, int arch) {
  static const std::string list = "\n"
#include "targets.inc"
      ;
  const size_t start = list.find("\n" + kernel + " ");
  if (start == std::string::npos) return kSuccess;
  const size_t first = start + kernel.size() + 2;
  const char* forced = getenv("CUDA_FORCE_PTX_JIT");
  const bool only_ptx = forced && forced == std::string("1");

  // The driver takes the newest cubin of the card's major version, or else compiles the PTX.
  int chosen = 0;
  for (const int built : {60, 70, 75, 80, 89, 90, 100, 120}) {
    if (built / 10 == arch / 10 && built <= arch && !only_ptx) chosen = built;
  }
  const std::string wanted = chosen ? "sm_" + std::to_string(chosen) : "compute_90";
  for (const std::string& target : split(list.substr(first, list.find('\n', first) - first), ' ')) {
    if (target == wanted || target == wanted + "a") return chosen || arch >= 90 ? kSuccess : kNoBinaryForGpu;
  }
  return kNotFound;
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

// Results are slow, so that work which is sized by time is small.
double duration_ns(const Settings& gpu, int sms, double slowdown) {
  const double pin_bytes_per_ns = 2.0 * kMemoryClockKhz * gpu.number("bus_width") / 8 / 1e6;
  const double result_ns = slowdown * gpu.number("result_ns") / sms;
  return 100 + std::max({running.bytes / (pin_bytes_per_ns * gpu.number("memory_percent") / 100), running.results * result_ns,
                         running.tensor_results * result_ns * 100 / gpu.number("tensor_percent")});
}

Result run_grid(Device& device, const Function& function, Dim3 grid, Dim3 block, uint32_t shared_bytes, const char* parameters) {
  constexpr unsigned char kStale = 0xd5;
  constexpr size_t kFence = 1024;
  alignas(1024) static unsigned char shared[kMaxClusterBlocks][kMostShared + kFence];

  const Kernel& kernel = kernels().at(function.name);
  const Settings gpu = device.settings();
  const std::vector<uint32_t> sms = working_sms(device, gpu);
  const SmFaults faults(device, gpu, function.name);
  PeerTraffic peer_traffic(device, function.name);
  running = {};
  running.grid_size = grid;
  running.block_size = block;

  for (uint32_t first = 0; first < grid.x; first += kernel.cluster_blocks) {
    BlockState blocks[kMaxClusterBlocks] = {};
    for (uint32_t rank = 0; rank < kernel.cluster_blocks; rank++) {
      blocks[rank].block = {first + rank, 0, 0};
      blocks[rank].cluster_rank = rank;
      blocks[rank].sm = sms[(first + rank) % sms.size()];
      blocks[rank].shared = shared[rank];
      faults.apply(blocks[rank]);
      memset(shared[rank], kStale, shared_bytes + kFence);
    }
    const bool reversed = first / kernel.cluster_blocks % 2;
    if (const Result error = run_cluster(blocks, kernel.cluster_blocks, kernel.entry, parameters, reversed)) return error;
    for (uint32_t rank = 0; rank < kernel.cluster_blocks; rank++) {
      const unsigned char* fence = shared[rank] + shared_bytes;
      if (std::count(fence, fence + kFence, kStale) != kFence) return kIllegalAddress;
    }
  }
  device.settle_memory();
  device.clock_ns += duration_ns(gpu, sms.size(), faults.slowdown());
  return kSuccess;
}

}  // namespace

Registration::Registration(const char* name, void (*entry)(const char*), size_t parameter_bytes, uint32_t max_threads,
                           uint32_t cluster_blocks) {
  kernels()[name] = {entry, parameter_bytes, max_threads, cluster_blocks};
}

ConstantRegistration::ConstantRegistration(const char* name, void* data, size_t bytes) { constants()[name] = {data, bytes}; }

void check_access(uintptr_t address, size_t size) {
  if (address % size) abort_block(kMisalignedAddress);
  const auto [start, length] = PeerTraffic::allocation_of(address, size);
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
  return in_context(__func__, [&](Device& device, const Staged&) {
    if (!kernels().count(name)) return kNotFound;
    if (const Result refusal = check_architecture(name, device.settings().number("arch"))) return refusal;
    *function = &module->functions.try_emplace(name, Function{name, module->device, kSharedPerBlock}).first->second;
    return kSuccess;
  });
}

EXPORT int cuModuleGetGlobal_v2(uintptr_t* address, size_t* bytes, Module*, const char* name) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    if (!constants().count(name)) return kNotFound;
    *address = reinterpret_cast<uintptr_t>(constants().at(name).data);
    *bytes = constants().at(name).bytes;
    device.constants[*address] = *bytes;
    return kSuccess;
  });
}

EXPORT int cuFuncSetAttribute(Function* function, int attribute, uint32_t value) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    constexpr int kMaxDynamicShared = 8;
    if (attribute != kMaxDynamicShared || value > device.shared_opt_in()) return kInvalidValue;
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
    if (grid_x % kernel.cluster_blocks) return kInvalidClusterSize;
    if (separate || !extra || *static_cast<size_t*>(extra[3]) != kernel.parameter_bytes) return kInvalidValue;
    // As on a GPU, a fault inside the kernel is reported by the calls that follow.
    device.sticky = run_grid(device, *function, {grid_x, 1, 1}, {x, y, z}, shared_bytes, static_cast<char*>(extra[1]));
    return kSuccess;
  };
  return in_context(__func__, launch, "kernel=" + function->name);
}
