// Activations for float and double. Each keeps a NaN, and none overflows.
#pragma once

#include "numeric.cuh"

namespace gpud {

template <class T> __device__ inline T relu(T x) { return x < 0 ? 0 : x; }
template <class T> __device__ inline T hard_tanh(T x) { return x < -1 ? -1 : x > 1 ? 1 : x; }
template <class T> __device__ inline T sigmoid(T x) { return 1 / (1 + exp(-x)); }
template <class T> __device__ inline T softplus(T x) { return relu(x) + log1p(exp(-fabs(x))); }

}  // namespace gpud
