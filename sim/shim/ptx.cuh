// The plain C++ twin of kernels/include/ptx.cuh.
#pragma once

#include "builtins.h"

#define ENTRY(name, Args, bounds)                                                     \
  static void name(const Placement placement, const Args args);                       \
  static const sim::Registration name##_registration(                                 \
      #name, [](const char* parameters) { sim::call(name, parameters); }, sizeof(Placement) + sizeof(Args), \
      sim::max_threads bounds);                                                       \
  static void name(const Placement placement, const Args args)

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
  if (sim::running.faulty) *reinterpret_cast<unsigned char*>(to) ^= 1;
}

template <class T>
inline T load_coherent(const T* from) {
  return load(from);
}

inline uint32_t take_ticket(uint32_t* counter, uint32_t count) {
  const uint32_t ticket = load(counter);
  *counter = ticket >= count - 1 ? 0 : ticket + 1;
  return ticket;
}

inline float exp2_approx(float x) { return x < -126 ? 0 : exp2f(x); }
inline float reciprocal_approx(float x) { return 1 / x; }

inline float from_e4m3(uint8_t bits) {
  const int exponent = bits >> 3 & 15, fraction = bits & 7;
  if (exponent == 15 && fraction == 7) return NAN;
  const float size = exponent ? (8 + fraction) * (1 << exponent) * 0x1p-10f : fraction * 0x1p-9f;
  return bits & 0x80 ? -size : size;
}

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
    for (int k = 0; k < 32; k++) c[i] += from_e4m3(row[k / 8] >> k % 8 * 8) * from_e4m3(column[k / 8] >> k % 8 * 8);
  }
}

}  // namespace gpud
