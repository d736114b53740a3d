// The keywords, variables and intrinsics of CUDA C++ that the kernels use.
#pragma once

#include <math.h>
#include <string.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "device.h"
#include "half.h"
#include "math_functions.h"
#include "results.h"

// The newest, so that every kernel is built. The host chooses among them by the scenario's arch.
#define __CUDA_ARCH__ 1200

#define __device__
#define __noinline__
#define __shared__ static  // blocks run one after another

#define threadIdx (sim::running.thread)
#define blockIdx (sim::running.block)
#define blockDim (sim::running.block_size)
#define gridDim (sim::running.grid_size)

using std::min;

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

namespace sim {

inline uint32_t lane() { return running.rank % 32; }

// A lane whose source is outside the warp keeps its own value.
template <class T>
inline T shuffle(uint32_t mask, T value, uint32_t source) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(T));
  const uint64_t* lanes = sync_warp(mask, bits);
  if (source >= 32) return value;
  // From a lane that does not exist, a GPU returns anything at all.
  const uint64_t garbage = 0x7badbadb7badbadb;
  return from_bytes<T>(mask >> source & 1 ? lanes + source : &garbage);
}

inline void check_atomic(const void* cell, size_t size) {
  const bool in_shared = static_cast<size_t>(static_cast<const unsigned char*>(cell) - running.shared) < 1 << 20;
  if (!in_shared) access(cell, size);
}

}  // namespace sim

inline void __syncthreads() { sim::sync_block(false); }
inline int __syncthreads_or(int vote) { return sim::sync_block(vote) > 0; }
inline int __syncthreads_count(int vote) { return sim::sync_block(vote); }
inline void __syncwarp() { sim::sync_warp(~0u, 0); }
inline int64_t clock64() { return sim::read_clock(); }

template <class T> inline T __shfl_sync(uint32_t mask, T x, uint32_t from) { return sim::shuffle(mask, x, from % 32); }
template <class T> inline T __shfl_xor_sync(uint32_t mask, T x, uint32_t by) { return sim::shuffle(mask, x, sim::lane() ^ by); }
template <class T> inline T __shfl_up_sync(uint32_t mask, T x, uint32_t by) { return sim::shuffle(mask, x, sim::lane() - by); }
template <class T> inline T __shfl_down_sync(uint32_t mask, T x, uint32_t by) { return sim::shuffle(mask, x, sim::lane() + by); }

inline uint32_t __ballot_sync(uint32_t mask, int vote) {
  const uint64_t* lanes = sim::sync_warp(mask, vote != 0);
  uint32_t ballot = 0;
  for (int i = 0; i < 32; i++) ballot |= lanes[i] << i;
  return ballot & mask;
}

// Others get a turn first, so that a compare-and-swap loop meets real contention.
template <class T>
inline T atomicCAS(T* cell, T expected, T desired) {
  sim::yield();
  sim::check_atomic(cell, sizeof(T));
  const T seen = *cell;
  if (seen == expected) *cell = desired;
  return seen;
}

template <class T>
inline T atomicAdd(T* cell, T addend) {
  sim::check_atomic(cell, sizeof(T));
  const T seen = *cell;
  if constexpr (std::is_integral_v<T>) {
    __builtin_add_overflow(seen, addend, cell);
  } else {
    *cell = static_cast<T>(seen + addend);
  }
  return seen;
}

inline uint32_t atomicExch(uint32_t* cell, uint32_t value) {
  sim::check_atomic(cell, sizeof(value));
  return std::exchange(*cell, value);
}

inline uint32_t atomicMax(uint32_t* cell, uint32_t value) {
  sim::check_atomic(cell, sizeof(value));
  return std::exchange(*cell, std::max(*cell, value));
}

inline uint32_t __umulhi(uint32_t a, uint32_t b) { return uint64_t{a} * b >> 32; }
inline int __popc(uint32_t x) { return __builtin_popcount(x); }
inline int __clz(uint32_t x) { return x ? __builtin_clz(x) : 32; }
inline uint32_t __brev(uint32_t x) {
  uint32_t reversed = 0;
  for (int i = 0; i < 32; i++) reversed |= (x >> i & 1) << (31 - i);
  return reversed;
}

// The simulator is built with -ffp-contract=off, so none of these is fused.
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fsqrt_rn(float a) { return sqrtf(a); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline double __dsqrt_rn(double a) { return sqrt(a); }

inline float __double2float_rn(double x) { return x; }
inline float __int2float_rn(int32_t x) { return x; }
inline double __ll2double_rn(int64_t x) { return x; }
inline int32_t __float2int_rz(float x) { return x != x ? 0 : std::clamp<double>(x, INT32_MIN, INT32_MAX); }

// glibc declares these names for itself.
#define __sinf sinf
#define __cosf cosf
#define __log2f log2f
