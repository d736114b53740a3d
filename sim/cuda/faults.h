// The faults of SMs that a scenario stages.
#pragma once

#include "../shim/device.h"
#include "driver.h"

namespace sim {

// The faults that apply to one launch.
class SmFaults {
 public:
  SmFaults(Device& device, const Settings& gpu, const std::string& kernel);

  // Gives a block the faults of its SM.
  void apply(BlockState& block) const;

  // How many times longer each result takes than at the maximum clock.
  double slowdown() const { return slowdown_; }

 private:
  std::vector<int64_t> faulty_sms_, slow_sms_;
  double cycles_per_result_, slowdown_ = 1;
  gpud::Unit unit_ = gpud::Unit::kNone;
};

}  // namespace sim
