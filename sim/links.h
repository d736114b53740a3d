// The NVLinks of a scenario, as both simulated libraries see them.
#pragma once

#include <algorithm>

#include "scenario.h"

namespace sim {

constexpr int kNvSwitch = -1;

// The GPU at the far end of a link, or kNvSwitch.
inline int far_end(const Settings& gpu, size_t link) {
  const std::vector<int64_t> ends = gpu.numbers("nvlink_ends");
  return link < ends.size() ? ends[link] : kNvSwitch;
}

inline int active_links_to(const Settings& gpu, int end) {
  const std::vector<int64_t> states = gpu.numbers("nvlinks");
  int count = 0;
  for (size_t link = 0; link < states.size(); link++) count += states[link] != 0 && far_end(gpu, link) == end;
  return count;
}

// How many NVLinks join two GPUs. One that is in a group and lists no links has 18, which NVML does not show.
inline int nvlinks_between(const Scenario& s, int a, int b) {
  const Settings &first = s.gpus.at(a), &second = s.gpus.at(b);
  if (const int direct = std::min(active_links_to(first, b), active_links_to(second, a))) return direct;
  if (!first.has("nvlink_group") || first.text("nvlink_group") != second.text("nvlink_group")) return 0;
  const auto switched = [](const Settings& gpu) { return gpu.has("nvlinks") ? active_links_to(gpu, kNvSwitch) : 18; };
  return std::min(switched(first), switched(second));
}

}  // namespace sim
