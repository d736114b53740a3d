// The results of an SM's units: each takes time, and may be wrong.
#pragma once

#include <type_traits>

#include "device.h"
#include "half.h"

namespace sim {

template <class T>
inline int exponent_of(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    if (isfinite(x) && x != 0) return ilogb(x);
  }
  return kNoExponent;
}

// The faulty bit is counted from the first half's lowest.
template <class T>
inline int exponent_of(Pair<T> pair) {
  return exponent_of<float>(pair.x);
}

template <class T>
__attribute__((noinline)) T perhaps_wrong(T value) {
  if (is_wrong(exponent_of(value))) flip_faulty_bit(&value, sizeof(T));
  return value;
}

template <class T>
inline T unit_result(gpud::Unit unit, T value) {
  running.results++;
  return __builtin_expect(running.faulty_unit == unit, false) ? perhaps_wrong(value) : value;
}

template <class T>
inline void tensor_results(T* sums, int count) {
  running.tensor_results += count;
  if (running.faulty_unit != gpud::Unit::kTensor) return;
  for (int i = 0; i < count; i++) sums[i] = perhaps_wrong(sums[i]);
}

}  // namespace sim
