#include "faults.h"

#include <algorithm>

namespace sim {
namespace {

// The fault of a unit. Its count of results starts again when the scenario changes.
struct {
  std::shared_ptr<const Scenario> scenario;
  int64_t results, operation, bit;
  std::vector<int64_t> exponents;
} fault;

gpud::Unit unit_named(const std::string& name) {
  static const auto names = split("integer float32 float64 float16 bfloat16 conversion special shuffle shared cache tensor bulk_copy", ' ');
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) die("no such unit: " + name);
  return static_cast<gpud::Unit>(found - names.begin());
}

bool contains(const std::vector<int64_t>& list, int64_t value) { return std::count(list.begin(), list.end(), value); }

}  // namespace

SmFaults::SmFaults(Device& device, const Settings& gpu, const std::string& kernel)
    : slow_sms_(gpu.numbers("slow_sm")), cycles_per_result_(gpu.number("result_ns") * gpu.number("max_sm_clock") / 1e3) {
  if (kernel.rfind(gpu.text("faulty_kernel"), 0) != 0) return;
  if (gpu.has("faulty_launches") && ++device.faulty_launches > static_cast<uint64_t>(gpu.number("faulty_launches"))) return;
  if (gpu.has("slow_clock")) slowdown_ = 1.0 * gpu.number("max_sm_clock") / gpu.number("slow_clock");
  faulty_sms_ = gpu.numbers("faulty_sms");
  if (!gpu.has("faulty_unit")) return;

  unit_ = unit_named(gpu.text("faulty_unit"));
  if (fault.scenario != scenario()) fault.results = 0;
  fault.scenario = scenario();
  fault.operation = gpu.number("faulty_operation");
  fault.bit = gpu.number("faulty_bit");
  fault.exponents = gpu.numbers("faulty_exponents");
  if (!fault.exponents.empty() && fault.exponents.size() != 2) die("faulty_exponents must be LOWEST,HIGHEST");
}

void SmFaults::apply(BlockState& block) const {
  const bool faulty = contains(faulty_sms_, block.sm);
  block.faulty_stores = faulty && unit_ == gpud::Unit::kNone;
  block.faulty_unit = faulty ? unit_ : gpud::Unit::kNone;
  block.cycles_per_tick = contains(slow_sms_, block.sm) ? 200 : 100;
  block.cycles_per_result = cycles_per_result_;
  block.results_before = running.results + running.tensor_results;
}

bool is_wrong(int exponent) {
  fault.results++;
  if (fault.operation) return fault.results == fault.operation;
  return fault.exponents.empty() || (fault.exponents[0] <= exponent && exponent <= fault.exponents[1]);
}

void flip_faulty_bit(void* value, size_t size) { static_cast<unsigned char*>(value)[fault.bit / 8 % size] ^= 1 << fault.bit % 8; }

}  // namespace sim

// For tests that choose an operation at random: how many results the faulty unit has given.
EXPORT int simFaultyUnitResults() { return sim::fault.results; }
