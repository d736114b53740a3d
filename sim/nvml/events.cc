// Xid events. A set receives the entries that are added to a GPU's `xids` after it registered.
#include <algorithm>
#include <chrono>
#include <thread>

#include "session.h"

using namespace sim;

struct nvmlEventSet_st {
  std::map<int, size_t> delivered;  // by GPU, how many of its entries are in the past
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
  return on_node(__func__, [&](const Scenario&) { return set->handle = new nvmlEventSet_st, NVML_SUCCESS; });
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t handle, unsigned long long types, nvmlEventSet_t set) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (types != nvmlEventTypeXidCriticalError) return NVML_ERROR_NOT_SUPPORTED;
    set.handle->delivered[card.gpu] = card.settings.numbers("xids").size();
    return NVML_SUCCESS;
  });
}

// It is logged and staged only if the scenario names it in full, since a listener is always inside it.
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* data, unsigned timeout_ms) {
  using namespace std::chrono;
  if (const auto s = scenario(); std::any_of(s->calls.begin(), s->calls.end(), [](auto& rule) { return rule.first == "nvmlEventSetWait_v2"; })) {
    if (const Staged staged = stage(__func__, kNoGpu); staged.code) return static_cast<nvmlReturn_t>(*staged.code);
  }
  for (const auto deadline = steady_clock::now() + milliseconds(timeout_ms);; std::this_thread::sleep_for(10ms)) {
    const auto s = scenario();
    for (auto& [gpu, delivered] : set.handle->delivered) {
      if (static_cast<size_t>(gpu) >= s->gpus.size()) return NVML_ERROR_GPU_IS_LOST;
      const std::vector<int64_t> xids = s->gpus[gpu].numbers("xids");
      if (delivered >= xids.size()) {
        delivered = xids.size();
        continue;
      }
      *data = {handle_of(gpu), nvmlEventTypeXidCriticalError, static_cast<unsigned long long>(xids[delivered++]), ~0u, ~0u};
      return NVML_SUCCESS;
    }
    if (steady_clock::now() >= deadline) return NVML_ERROR_TIMEOUT;
  }
}
