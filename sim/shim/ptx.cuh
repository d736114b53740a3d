// The plain C++ twin of kernels/include/ptx.cuh.
#pragma once

#include "builtins.h"

#define CLUSTER_ENTRY(name, Args, bounds, blocks)                                                           \
  static void name(const Placement placement, const Args args);                                             \
  static const sim::Registration name##_registration(                                                       \
      #name, [](const char* parameters) { sim::call(name, parameters); }, sizeof(Placement) + sizeof(Args), \
      sim::max_threads bounds, blocks);                                                                     \
  static void name(const Placement placement, const Args args)

#define ENTRY(name, Args, bounds) CLUSTER_ENTRY(name, Args, bounds, 1)

#define CONSTANT_ARRAY(name, T, count) \
  static T name[count];                \
  static const sim::ConstantRegistration name##_registration(#name, name, sizeof(name));

namespace sim {

constexpr uint32_t max_threads(uint32_t threads, uint32_t /*min_blocks*/ = 1) { return threads; }

template <class First, class Second>
inline void call(void (*kernel)(First, Second), const char* parameters) {
  kernel(from_bytes<First>(parameters), from_bytes<Second>(parameters + sizeof(First)));
}

}  // namespace sim

namespace gpud {

template <class T>
inline T* dynamic_shared() {
  return reinterpret_cast<T*>(sim::running.shared);
}

inline uint32_t sm_id() { return sim::running.sm; }
inline uint32_t warp_slot() { return sim::running.rank / 32; }

template <Unit kUnit, class T>
inline T result(T value) {
  return sim::unit_result(kUnit, value);
}

inline uint32_t opaque(uint32_t value) { return value; }

template <int Bytes>
struct Word {
  using type = std::conditional_t<
      Bytes == 1, uint8_t, std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;
};

template <class T>
inline T load(const T* from) {
  sim::access(from, sizeof(T));
  return sim::from_bytes<T>(from);
}

template <class T>
inline void store(T* to, T value) {
  sim::access(to, sizeof(T));
  memcpy(to, &value, sizeof(T));
  if (sim::running.faulty_stores) *reinterpret_cast<unsigned char*>(to) ^= 1;
}

template <class T>
inline T load_coherent(const T* from) {
  return load(from);
}

inline uint4 load_through_l1(const uint4* from) { return load(from); }
inline uint4 load_from_l2(const uint4* from) { return load(from); }

template <bool>
inline void copy_async(uint4* to, const uint4* from) {
  *to = load(from);
}

inline void wait_for_copies() {}

inline uint32_t take_ticket(uint32_t* counter, uint32_t count) {
  const uint32_t ticket = load(counter);
  *counter = ticket >= count - 1 ? 0 : ticket + 1;
  return ticket;
}

inline float exp2_approx(float x) { return x < -126 ? 0 : exp2f(x); }
inline float log2_approx(float x) { return log2f(x); }
inline float reciprocal_approx(float x) { return 1 / x; }
inline float sqrt_approx(float x) { return sqrtf(x); }
inline float rsqrt_approx(float x) { return 1 / sqrtf(x); }
inline float sin_approx(float x) { return sinf(x); }
inline float cos_approx(float x) { return cosf(x); }
inline float tanh_approx(float x) { return tanhf(x); }

inline void mma_fp8(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  // Each lane's registers for the first and for the second half of K.
  uint64_t upper_rows[32], lower_rows[32], columns[32];
  memcpy(upper_rows, sim::sync_warp(~0u, a[0] | uint64_t{a[2]} << 32), sizeof(upper_rows));
  memcpy(lower_rows, sim::sync_warp(~0u, a[1] | uint64_t{a[3]} << 32), sizeof(lower_rows));
  memcpy(columns, sim::sync_warp(~0u, b[0] | uint64_t{b[1]} << 32), sizeof(columns));
  const uint32_t group = sim::lane() / 4, member = sim::lane() % 4;
  for (int i = 0; i < 4; i++) {
    const uint64_t* row = (i < 2 ? upper_rows : lower_rows) + 4 * group;
    const uint64_t* column = columns + 4 * (2 * member + i % 2);
    for (int k = 0; k < 32; k++) c[i] += reinterpret_cast<const sim::E4M3*>(row)[k] * reinterpret_cast<const sim::E4M3*>(column)[k];
  }
  sim::tensor_results(c, 4);
}

}  // namespace gpud
