// Everything that only nvcc can compile. sim/shim/ptx.cuh is its plain C++ twin.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
#include <string.h>

#include "unit.cuh"

#define ENTRY(name, Args, bounds) \
  extern "C" __global__ void __launch_bounds__ bounds name(const Placement placement, const Args args)

// An array in constant memory, which the host finds by its name and fills.
#define CONSTANT_ARRAY(name, T, count) \
  extern "C" {                         \
  __constant__ T name[count];          \
  }

namespace gpud {

extern __shared__ __align__(128) unsigned char dynamic_shared_bytes[];

template <class T>
__device__ inline T* dynamic_shared() {
  return reinterpret_cast<T*>(dynamic_shared_bytes);
}

__device__ inline uint32_t sm_id() {
  uint32_t id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

// The warp's slot in its SM. Slots are dealt to the four schedulers in turn.
__device__ inline uint32_t warp_slot() {
  uint32_t slot;
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(slot));
  return slot;
}

// Marks a value as one result of a unit. It costs nothing here. The simulator counts
// it, and may make it wrong.
template <Unit, class T>
__device__ inline T result(T value) {
  return value;
}

// Hides a value from the compiler, which would otherwise merge or hoist the work on it.
__device__ inline uint32_t opaque(uint32_t value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Moving a value as the built-in type of its size makes it one instruction.
template <int Bytes> struct Word;
template <> struct Word<1> { using type = uint8_t; };
template <> struct Word<2> { using type = uint16_t; };
template <> struct Word<4> { using type = uint32_t; };
template <> struct Word<8> { using type = unsigned long long; };
template <> struct Word<16> { using type = uint4; };

// Kernels reach their data in global memory through load and store, which is
// where the simulator checks addresses and plants faults.
template <class T>
__device__ inline T load(const T* from) {
  const auto word = *reinterpret_cast<const typename Word<sizeof(T)>::type*>(from);
  T value;
  memcpy(&value, &word, sizeof(T));
  return value;
}

template <class T>
__device__ inline void store(T* to, T value) {
  typename Word<sizeof(T)>::type word;
  memcpy(&word, &value, sizeof(T));
  if constexpr (sizeof(T) == 16) {
    // Left to itself, the compiler may split it, and half-written sectors are slow.
    asm volatile("st.global.v4.u32 [%0], {%1,%2,%3,%4};" ::"l"(to), "r"(word.x), "r"(word.y), "r"(word.z), "r"(word.w) : "memory");
  } else {
    *reinterpret_cast<decltype(word)*>(to) = word;
  }
}

// Reads what another block of this launch wrote, past this SM's own cache.
template <class T>
__device__ inline T load_coherent(const T* from) {
  return __ldcg(from);
}

// These read through L1, and from L2. The compiler merges no such load with another.
__device__ inline uint4 load_through_l1(const uint4* from) {
  uint4 v;
  asm volatile("ld.global.ca.v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(from) : "memory");
  return v;
}

__device__ inline uint4 load_from_l2(const uint4* from) {
  uint4 v;
  asm volatile("ld.global.cg.v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(from) : "memory");
  return v;
}

#if __CUDA_ARCH__ >= 800
// Starts a copy from global to shared memory, through L1 or past it.
template <bool kThroughL1>
__device__ inline void copy_async(uint4* to, const uint4* from) {
  const uint32_t address = __cvta_generic_to_shared(to);
  if constexpr (kThroughL1) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  }
}

// Waits for this thread's copies.
__device__ inline void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#endif

// Counts from 0 to count - 1 and round again. Whoever takes a later ticket sees
// all that this thread wrote before.
__device__ inline uint32_t take_ticket(uint32_t* counter, uint32_t count) {
  uint32_t ticket;
#if __CUDA_ARCH__ >= 700
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(ticket) : "l"(counter), "r"(count - 1) : "memory");
#else
  __threadfence();
  ticket = atomicInc(counter, count - 1);
  __threadfence();
#endif
  return ticket;
}

// One instruction of the special function unit each. Subnormal values count as zero.
#define SPECIAL_FUNCTION(name, instruction)             \
  __device__ inline float name(float x) {               \
    float y;                                            \
    asm(instruction ".f32 %0, %1;" : "=f"(y) : "f"(x)); \
    return y;                                           \
  }

SPECIAL_FUNCTION(exp2_approx, "ex2.approx.ftz")
SPECIAL_FUNCTION(log2_approx, "lg2.approx.ftz")
SPECIAL_FUNCTION(reciprocal_approx, "rcp.approx.ftz")
SPECIAL_FUNCTION(sqrt_approx, "sqrt.approx.ftz")
SPECIAL_FUNCTION(rsqrt_approx, "rsqrt.approx.ftz")
SPECIAL_FUNCTION(sin_approx, "sin.approx.ftz")
SPECIAL_FUNCTION(cos_approx, "cos.approx.ftz")
#if __CUDA_ARCH__ >= 750
SPECIAL_FUNCTION(tanh_approx, "tanh.approx")
#endif
#undef SPECIAL_FUNCTION

#if __CUDA_ARCH__ >= 890
// c += a × b for a 16×32 and a 32×8 tile of e4m3, spread over the warp as the
// PTX manual lays out mma.m16n8k32.
__device__ inline void mma_fp8(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  asm("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#endif

}  // namespace gpud
