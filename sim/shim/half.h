// float16 and bfloat16, as bits that round to nearest even, and FP8.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include <algorithm>

namespace sim {

template <class T>
inline T from_bytes(const void* bytes) {
  T value;
  memcpy(static_cast<void*>(&value), bytes, sizeof(T));
  return value;
}

template <int kFractionBits>
struct Float16 {
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr uint16_t kSign = 0x8000, kInfinity = 0x7fff >> kFractionBits << kFractionBits;

  uint16_t bits;

  Float16() = default;

  explicit Float16(double x) {
    const int exponent = std::max(static_cast<int>(from_bytes<uint64_t>(&x) >> 52 & 0x7ff) - 1023, 1 - kBias);
    if (x != x) {
      bits = 0x7fff;
    } else if (exponent > kBias) {
      bits = kInfinity;
    } else {
      // The leading one, and any carry from rounding, add to the exponent's field.
      bits = ((exponent + kBias - 1) << kFractionBits) + lrint(fabs(x) * power_of_two(kFractionBits - exponent));
    }
    if (signbit(x)) bits |= kSign;
  }

  operator float() const {
    if constexpr (kFractionBits == 7) {
      const uint32_t wide = uint32_t{bits} << 16;
      return from_bytes<float>(&wide);
    }
    const int size = bits & ~kSign, field = size >> kFractionBits, exponent = std::max(field, 1);
    const float x = size >= kInfinity
                        ? (size == kInfinity ? INFINITY : NAN)
                        : (size - ((exponent - 1) << kFractionBits)) * power_of_two(exponent - kBias - kFractionBits);
    return bits & kSign ? -x : x;
  }

 private:
  static double power_of_two(int exponent) {
    const uint64_t bits = static_cast<uint64_t>(exponent + 1023) << 52;
    return from_bytes<double>(&bits);
  }
};

// a × b + c, rounded once. Where double cannot hold the sum, its last bit is made
// odd, which keeps the second rounding from falling on a false tie.
template <class T>
inline T fused(double a, double b, double c) {
  const double product = a * b, sum = product + c, part = sum - product;
  const double lost = (product - (sum - part)) + (c - part);
  const bool exact = lost == 0 || !isfinite(sum), odd = from_bytes<uint64_t>(&sum) & 1;
  return T(exact || odd ? sum : nextafter(sum, lost * INFINITY));
}

struct E4M3 {
  uint8_t bits;

  operator float() const {
    const int exponent = bits >> 3 & 15, fraction = bits & 7;
    if (exponent == 15 && fraction == 7) return NAN;
    const float size = exponent ? (8 + fraction) * (1 << exponent) * 0x1p-10f : fraction * 0x1p-9f;
    return bits & 0x80 ? -size : size;
  }
};

// The upper half of a float16.
struct E5M2 {
  uint8_t bits;

  operator float() const {
    const uint16_t wide = bits << 8;
    return from_bytes<Float16<10>>(&wide);
  }
};

template <class T>
struct Pair {
  T x, y;
};

}  // namespace sim

using __half = sim::Float16<10>;
using __nv_bfloat16 = sim::Float16<7>;
using __half2 = sim::Pair<__half>;
using __nv_bfloat162 = sim::Pair<__nv_bfloat16>;

inline __half __float2half_rn(float x) { return __half(x); }
inline float __half2float(__half x) { return x; }
inline __nv_bfloat16 __float2bfloat16_rn(float x) { return __nv_bfloat16(x); }
inline float __bfloat162float(__nv_bfloat16 x) { return x; }
inline __half2 __floats2half2_rn(float x, float y) { return {__half(x), __half(y)}; }
inline __nv_bfloat162 __floats2bfloat162_rn(float x, float y) { return {__nv_bfloat16(x), __nv_bfloat16(y)}; }

template <class T>
inline sim::Pair<T> __hfma2(sim::Pair<T> a, sim::Pair<T> b, sim::Pair<T> c) {
  return {sim::fused<T>(a.x, b.x, c.x), sim::fused<T>(a.y, b.y, c.y)};
}

template <class T>
inline sim::Pair<T> __hadd2_rn(sim::Pair<T> a, sim::Pair<T> b) {
  return __hfma2(a, {T(1), T(1)}, b);
}

template <class T>
inline sim::Pair<T> __hmul2_rn(sim::Pair<T> a, sim::Pair<T> b) {
  return __hfma2(a, b, {T(-0.0), T(-0.0)});
}
