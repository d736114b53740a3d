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

 private:
  std::vector<int64_t> faulty_sms_, slow_sms_;
  gpud::Unit unit_ = gpud::Unit::kNone;
};

}  // namespace sim
