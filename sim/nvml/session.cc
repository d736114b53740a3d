// Initialisation and handles.
#include "session.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace sim {

constexpr uintptr_t kHandleTag = 0x6d5100000000;
constexpr unsigned kMigSlots = 7;
static std::atomic<int> sessions;

bool initialised() { return sessions > 0; }

nvmlDevice_t handle_of(int gpu, int mig_slot) { return {reinterpret_cast<nvmlDevice_st*>(kHandleTag | gpu << 8 | (mig_slot + 1))}; }

std::pair<int, int> resolve(nvmlDevice_t handle) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(handle.handle) ^ kHandleTag;
  if (bits >> 24) die("unknown NVML handle");
  return {bits >> 8, static_cast<int>(bits & 0xff) - 1};
}

bool in_use(int gpu) {
  void* cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const auto ask = reinterpret_cast<bool (*)(int)>(cuda ? dlsym(cuda, "simGpuInUse") : nullptr);
  return ask && ask(gpu);
}

nvmlReturn_t give_text(const std::string& text, char* buffer, unsigned length) {
  if (text.size() >= length) return NVML_ERROR_INSUFFICIENT_SIZE;
  strcpy(buffer, text.c_str());
  return NVML_SUCCESS;
}

}  // namespace sim

using namespace sim;

nvmlReturn_t nvmlInit_v2() {
  if (const Staged staged = stage(__func__, kNoGpu); staged.code) return static_cast<nvmlReturn_t>(*staged.code);
  // It stands for /dev/nvidia0. Only the end of the process is sure to close that.
  if (const auto s = scenario(); s->node.has("device_file")) open(s->node.text("device_file").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
  sessions++;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown() {
  return on_node(__func__, [](const Scenario&) { return sessions--, NVML_SUCCESS; });
}

const char* nvmlErrorString(nvmlReturn_t) { return "simulated error"; }

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  return on_node(__func__, [&](const Scenario& s) { return give_text(s.node.text("driver"), version, length); });
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  return on_node(__func__, [&](const Scenario& s) { return give(version, s.node.number("cuda")); });
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  return on_node(__func__, [&](const Scenario& s) { return give(count, s.gpus.size()); });
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* handle) {
  const auto find = [&](const Scenario& s) {
    return index < s.gpus.size() ? give(handle, handle_of(index)) : NVML_ERROR_INVALID_ARGUMENT;
  };
  return on_node(__func__, find, index);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* handle) {
  return on_node(__func__, [&](const Scenario& s) {
    std::string hex = strlen(uuid) > 4 ? uuid + 4 : "";
    hex.erase(std::remove(hex.begin(), hex.end(), '-'), hex.end());
    const bool instance = !strncmp(uuid, "MIG-", 4);
    for (int gpu = 0; gpu < static_cast<int>(s.gpus.size()); gpu++) {
      for (int slot = -1; slot < static_cast<int>(kMigSlots); slot++) {
        if (instance == (slot >= 0) && s.uuid(gpu, slot) == hex) return give(handle, handle_of(gpu, slot));
      }
    }
    return NVML_ERROR_NOT_FOUND;
  });
}

GETTER(nvmlDeviceGetMaxMigDeviceCount, unsigned, kMigSlots)
GETTER(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, nvmlDevice_t, handle_of(card.gpu))

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t handle, unsigned slot, nvmlDevice_t* instance) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (card.settings.text("mig") == "empty") return NVML_ERROR_NOT_FOUND;
    const std::vector<int64_t> slots = card.settings.numbers("mig");
    return std::count(slots.begin(), slots.end(), slot) ? give(instance, handle_of(card.gpu, slot)) : NVML_ERROR_NOT_FOUND;
  });
}
