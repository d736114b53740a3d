// CUDA's single-precision math functions that glibc lacks, or gets too far
// wrong. Each works in double and rounds once.
#pragma once

// Before the macros below, which would otherwise rename glibc's declarations.
#include <math.h>

namespace sim::math {

constexpr double kSqrtPi = 2 / M_2_SQRTPI;
// A series stops at a term this small: far below what a float can show.
constexpr double kNegligible = 0x1p-40;
// From here on the asymptotic series get that far before they diverge.
constexpr double kAsymptoticFrom = 16;

inline double length(double x, double y, double z = 0, double w = 0) {
  if (isinf(x) || isinf(y) || isinf(z) || isinf(w)) return INFINITY;  // even beside a NaN
  return sqrt(x * x + y * y + z * z + w * w);
}

// sin(pi * x + quarters * pi / 2), reduced exactly.
inline double sin_half_turns(double x, int quarters) {
  if (!isfinite(x)) return NAN;
  x -= 2 * trunc(x / 2);
  const double nearest = round(2 * x);
  const double rest = M_PI * (x - nearest / 2);
  quarters += static_cast<int>(nearest);
  const double value = quarters & 1 ? cos(rest) : sin(rest);
  return quarters & 2 ? -value : value;
}

inline double erfc_scaled(double x) {
  if (x < kAsymptoticFrom) return exp(x * x) * erfc(x);
  double sum = 1, term = 1;
  for (double odd = 1; fabs(term) > kNegligible; odd += 2) {
    term *= -odd / (2 * x * x);
    sum += term;
  }
  return sum / (x * kSqrtPi);
}

// The y >= 0 with erf(y) = head and erfc(y) = tail. It takes both because
// only the smaller of the two is exact.
inline double erf_root(double head, double tail) {
  if (!(tail > 0)) return tail == 0 ? INFINITY : NAN;
  const bool central = head < 0.75;
  double y;
  if (central) {
    const double w = head * (kSqrtPi / 2);
    y = w * (1 + w * w * (1.0 / 3 + w * w * 0.4));
  } else {
    // erfc(y) is close to exp(-y^2) / sqrt(pi * (y^2 + 0.6)).
    const double t = -log(tail);
    y = sqrt(t - log(M_PI * (t - log(M_PI * t) / 2 + 0.6)) / 2);
  }
  // Halley's method triples the correct digits, and the start has about two.
  for (int i = 0; i < 2; i++) {
    const double excess = central ? erf(y) - head : tail - erfc(y);
    const double newton = excess * exp(y * y) * (kSqrtPi / 2);
    y -= newton / (1 + y * newton);
  }
  return y;
}

inline double erfc_inverse(double x) { return x > 1 ? -erf_root(x - 1, 2 - x) : erf_root(1 - x, x); }

// The modified Bessel function of order 0 or 1, for x >= 0.
inline double bessel_i(int order, double x) {
  if (!isfinite(x)) return x;
  double sum = 1, term = 1;
  if (x >= kAsymptoticFrom) {
    for (double k = 1; fabs(term) > kNegligible; k++) {
      term *= ((2 * k - 1) * (2 * k - 1) - 4 * order * order) / (8 * k * x);
      sum += term;
    }
    return sum * exp(x) / sqrt(2 * M_PI * x);
  }
  for (double k = 1; term > sum * kNegligible; k++) {
    term *= x * x / (4 * k * (k + order));
    sum += term;
  }
  return order == 1 ? sum * x / 2 : sum;
}

inline float sinpif(float x) {
  const double y = sin_half_turns(x, 0);
  return y == 0 ? copysignf(0, x) : y;
}

inline float cospif(float x) {
  const double y = sin_half_turns(x, 1);
  return y == 0 ? 0 : y;
}

inline float rsqrtf(float x) { return 1 / sqrt(double{x}); }

}  // namespace sim::math

// Newer glibc declares these names itself.
#define cospif sim::math::cospif
#define rsqrtf sim::math::rsqrtf
#define sinpif sim::math::sinpif

inline float cyl_bessel_i0f(float x) { return sim::math::bessel_i(0, fabsf(x)); }
inline float cyl_bessel_i1f(float x) { return copysignf(sim::math::bessel_i(1, fabsf(x)), x); }
inline float erfcinvf(float x) { return sim::math::erfc_inverse(x); }
inline float erfcxf(float x) { return sim::math::erfc_scaled(x); }
inline float erfinvf(float x) { return copysignf(sim::math::erf_root(fabsf(x), 1.0 - fabsf(x)), x); }
inline float fdividef(float x, float y) { return x / y; }
inline float norm3df(float x, float y, float z) { return sim::math::length(x, y, z); }
inline float norm4df(float x, float y, float z, float w) { return sim::math::length(x, y, z, w); }
inline float normcdff(float x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float normcdfinvf(float p) { return -M_SQRT2 * sim::math::erfc_inverse(2.0 * p); }
inline float rcbrtf(float x) { return 1 / cbrt(double{x}); }
inline float rhypotf(float x, float y) { return 1 / sim::math::length(x, y); }
inline float rnorm3df(float x, float y, float z) { return 1 / sim::math::length(x, y, z); }
inline float rnorm4df(float x, float y, float z, float w) { return 1 / sim::math::length(x, y, z, w); }
