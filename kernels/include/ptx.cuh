// Everything that only nvcc can compile. sim/shim/ptx.cuh is its plain C++ twin.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
#include <string.h>

#define ENTRY(name, Args, bounds) \
  extern "C" __global__ void __launch_bounds__ bounds name(const Placement placement, const Args args)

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

// One instruction each, good to about 2 ULP. Subnormal results become zero.
__device__ inline float exp2_approx(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

__device__ inline float reciprocal_approx(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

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
