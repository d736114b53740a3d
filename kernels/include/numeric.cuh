// What generic kernels need to know about their element types.
#pragma once

#include <float.h>
#include <math.h>

#include <ptx.cuh>
#include <type_traits>

namespace gpud {

using half = __half;
using bfloat16 = __nv_bfloat16;

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, half> || std::is_same_v<T, bfloat16>;

// The type that T is accumulated in.
template <class T>
using Wide = std::conditional_t<kIsHalf<T>, float, T>;

template <class To, class From>
__device__ inline To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

// Integers as unsigned, so that overflow wraps and is not undefined.
template <class T>
__device__ inline auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

template <class T>
__device__ inline T highest() {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(wrapping(T{-1}) >> 1);
  } else {
    return INFINITY;
  }
}

template <class T>
__device__ inline T lowest() {
  if constexpr (std::is_integral_v<T>) {
    return -highest<T>() - 1;
  } else {
    return -INFINITY;
  }
}

}  // namespace gpud
