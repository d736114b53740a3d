// The state behind the simulated libnvidia-ml.
#pragma once

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#pragma GCC visibility push(default)
#include <nvml.h>
#pragma GCC visibility pop

#include "../scenario.h"

namespace sim {

// What a handle stands for: a GPU, or its MIG instance in a slot.
struct Card {
  int gpu, mig_slot;
  const Settings& settings;
};

nvmlDevice_t handle_of(int gpu, int mig_slot = -1);
// Stops the process if handle_of never gave the handle out.
std::pair<int, int> resolve(nvmlDevice_t handle);
bool initialised();

// Whether this process has the GPU at work through the simulated libcuda.
bool in_use(int gpu);

nvmlReturn_t give_text(const std::string& text, char* buffer, unsigned length);

template <class T, class Value>
nvmlReturn_t give(T* out, Value value) {
  *out = static_cast<T>(value);
  return NVML_SUCCESS;
}

// The frame of a call about the node.
template <class Body>
nvmlReturn_t on_node(const char* call, Body body, int gpu = kNoGpu, const std::string& detail = "") {
  if (const Staged staged = stage(call, gpu, detail); staged.code) return static_cast<nvmlReturn_t>(*staged.code);
  return initialised() ? body(*scenario()) : NVML_ERROR_UNINITIALIZED;
}

// The frame of a call about one handle. The detail goes to the log.
template <class Body>
nvmlReturn_t on_card(const char* call, nvmlDevice_t handle, Body body, const std::string& detail = "") {
  const auto [gpu, slot] = resolve(handle);
  const auto with_card = [&, gpu = gpu, slot = slot](const Scenario& s) {
    return static_cast<size_t>(gpu) < s.gpus.size() ? body(Card{gpu, slot, s.gpus[gpu]}) : NVML_ERROR_GPU_IS_LOST;
  };
  return on_node(call, with_card, gpu, detail);
}

}  // namespace sim

// Defines a getter of one value, an expression of `card`.
#define GETTER(name, Type, value)                                                                    \
  nvmlReturn_t name(nvmlDevice_t handle, Type* out) {                                                \
    return on_card(#name, handle, [&]([[maybe_unused]] const Card& card) { return give(out, value); }); \
  }
