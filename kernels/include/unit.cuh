#pragma once

namespace gpud {

// The parts of an SM that produce results. docs/development.md lists their names in this order.
enum class Unit {
  kInteger,
  kFloat32,
  kFloat64,
  kFloat16,
  kBFloat16,
  kConversion,
  kSpecial,
  kShuffle,
  kShared,
  kCache,
  kTensor,
  kBulkCopy,
  kNone,
};

}  // namespace gpud
