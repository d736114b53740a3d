// The arithmetic of softmax, apart from where the row is kept.
#pragma once

#include "reduce.cuh"

namespace gpud {

// One instruction, where Max takes three. It drops a NaN, which reaches the row's sum anyway.
struct Peak {
  template <class T> __device__ static T identity() { return lowest<T>(); }
  template <class T> __device__ T operator()(T a, T b) const { return fmax(a, b); }
};

// e^x for x <= 0.
__device__ inline float decay(float x) { return exp2_approx(x * static_cast<float>(M_LOG2E)); }
__device__ inline double decay(double x) { return exp(x); }

// Turns e^(x - peak) into softmax, or x - peak into log-softmax.
template <class T>
struct Normaliser {
  T scale, offset;
  __device__ Normaliser(T sum, bool logarithm) : scale(logarithm ? 1 : 1 / sum), offset(logarithm ? -log(sum) : 0) {}
  __device__ T operator()(T x) const { return fma(x, scale, offset); }
};

// Replaces a row, spread over the registers of several threads, with its softmax.
// all_reduce(value, op) combines across those threads. Padding is -inf.
template <class T, int N, class AllReduce>
__device__ inline void softmax_in_registers(T (&x)[N], bool logarithm, AllReduce all_reduce) {
  T peak = x[0];
#pragma unroll
  for (int i = 1; i < N; i++) peak = fmax(peak, x[i]);
  peak = all_reduce(peak, Peak{});

  T sum = 0;
#pragma unroll
  for (int i = 0; i < N; i++) {
    const T shifted = x[i] - peak, weight = decay(shifted);
    sum += weight;
    x[i] = logarithm ? shifted : weight;
  }

  const Normaliser<T> normalise(all_reduce(sum, Sum{}), logarithm);
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = normalise(x[i]);
}

}  // namespace gpud
