#include <algorithm>
#include <cstring>
#include <numeric>

#include "driver.h"

namespace sim {
namespace {

// The hex digits after GPU- or MIG-, in lower case. Empty if anything else comes before the 32nd.
std::string uuid_prefix(const std::string& entry) {
  std::string hex;
  for (size_t i = 4; i < entry.size() && hex.size() < 32; i++) {
    if (entry[i] == '-') continue;
    if (!isxdigit(entry[i])) return "";
    hex += tolower(entry[i]);
  }
  return hex;
}

bool is_uuid(const std::string& entry) { return entry.rfind("GPU-", 0) == 0 || entry.rfind("MIG-", 0) == 0; }

// A GPU in MIG mode stands for its first instance, and with none it is no device at all.
std::optional<Device> whole(const Scenario& s, int gpu) {
  if (!s.gpus[gpu].has("mig")) return Device{gpu, -1};
  if (s.gpus[gpu].text("mig") == "empty") return std::nullopt;
  return Device{gpu, static_cast<int>(s.gpus[gpu].numbers("mig").front())};
}

std::optional<Device> by_uuid(const Scenario& s, const std::string& entry) {
  const std::string prefix = uuid_prefix(entry);
  std::vector<std::optional<Device>> found;
  for (int gpu = 0; !prefix.empty() && gpu < static_cast<int>(s.gpus.size()); gpu++) {
    if (s.uuid(gpu).rfind(prefix, 0) == 0) found.push_back(whole(s, gpu));
    if (s.gpus[gpu].text("mig") == "empty") continue;
    for (const int slot : s.gpus[gpu].numbers("mig")) {
      if (s.uuid(gpu, slot).rfind(prefix, 0) == 0) found.push_back(Device{gpu, slot});
    }
  }
  return found.size() == 1 ? found[0] : std::nullopt;
}

std::optional<Device> by_index(const Scenario& s, const std::vector<int64_t>& order, const std::string& entry) {
  char* end;
  const size_t index = strtol(entry.c_str(), &end, 10);
  if (end == entry.c_str() || index >= order.size()) return std::nullopt;
  return whole(s, order[index]);
}

}  // namespace

Result find_visible(const Scenario& s, std::vector<Device>& visible) {
  const char* sorting = getenv("CUDA_DEVICE_ORDER");
  const bool by_bus = sorting && !strcmp(sorting, "PCI_BUS_ID");
  if (sorting && !by_bus && strcmp(sorting, "FASTEST_FIRST")) return kInvalidDevice;
  std::vector<int64_t> order = s.node.numbers("cuda_order");
  if (by_bus || order.empty()) {
    order.resize(s.gpus.size());
    std::iota(order.begin(), order.end(), 0);
  }

  if (const char* list = getenv("CUDA_VISIBLE_DEVICES")) {
    for (const std::string& entry : split(list, ',')) {
      if (is_uuid(entry) != is_uuid(list)) break;
      const std::optional<Device> device = is_uuid(entry) ? by_uuid(s, entry) : by_index(s, order, entry);
      if (!device) break;
      for (const Device& earlier : visible) {
        if (earlier.gpu == device->gpu && earlier.mig_slot == device->mig_slot) return kInvalidDevice;
      }
      visible.push_back(*device);
    }
  } else {
    for (const int gpu : order) {
      if (const std::optional<Device> device = whole(s, gpu)) visible.push_back(*device);
    }
  }

  // A process that can see a MIG instance sees nothing else.
  const auto instance = std::find_if(visible.begin(), visible.end(), [](const Device& d) { return d.mig_slot >= 0; });
  if (instance != visible.end()) visible = {*instance};
  return visible.empty() ? kNoDevice : kSuccess;
}

}  // namespace sim
