// WMMA. Real fragments have no documented layout. Here a lane owns a run of one row
// of the result, and holds that row of A and the columns of B that it needs.
#pragma once

#include "builtins.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };
namespace precision {
struct tf32;
}

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  using Value = std::conditional_t<std::is_integral_v<T>, int32_t, std::conditional_t<std::is_same_v<T, double>, double, float>>;
  static constexpr int kOwned = M * N / 32;
  static int row() { return sim::lane() * kOwned / N; }
  static int column() { return sim::lane() * kOwned % N; }

  Value x[std::is_same_v<Use, matrix_a> ? K : std::is_same_v<Use, matrix_b> ? K * kOwned : kOwned];
};

template <class Stored>
inline void check_tile(const Stored* tile, unsigned stride, int rows, int depth) {
  sim::check_access(reinterpret_cast<uintptr_t>(tile), 32);
  sim::check_access(reinterpret_cast<uintptr_t>(tile + stride), 16);
  sim::check_access(reinterpret_cast<uintptr_t>(tile + (rows - 1) * stride + depth - 1), sizeof(Stored));
}

template <int M, int N, int K, class T, class Stored>
inline void load_matrix_sync(fragment<matrix_a, M, N, K, T, row_major>& a, const Stored* tile, unsigned stride) {
  if (sim::lane() == 0) check_tile(tile, stride, M, K);
  for (int k = 0; k < K; k++) a.x[k] = tile[a.row() * stride + k];
}

template <int M, int N, int K, class T, class Stored>
inline void load_matrix_sync(fragment<matrix_b, M, N, K, T, col_major>& b, const Stored* tile, unsigned stride) {
  if (sim::lane() == 0) check_tile(tile, stride, N, K);
  for (int k = 0; k < K; k++) {
    for (int i = 0; i < b.kOwned; i++) b.x[k * b.kOwned + i] = tile[(b.column() + i) * stride + k];
  }
}

template <int M, int N, int K, class T>
inline void fill_fragment(fragment<accumulator, M, N, K, T>& c, int value) {
  for (auto& x : c.x) x = value;
}

template <int M, int N, int K, class T, class A, class B>
inline void mma_sync(fragment<accumulator, M, N, K, T>& d, const A& a, const B& b, fragment<accumulator, M, N, K, T> c) {
  for (int k = 0; k < K; k++) {
    for (int i = 0; i < c.kOwned; i++) c.x[i] += a.x[k] * b.x[k * c.kOwned + i];
  }
  sim::tensor_results(c.x, c.kOwned);
  d = c;
}

template <int M, int N, int K, class T>
inline void store_matrix_sync(T* tile, const fragment<accumulator, M, N, K, T>& c, unsigned stride, layout_t) {
  for (int i = 0; i < c.kOwned; i++) tile[c.row() * stride + c.column() + i] = c.x[i];
}

}  // namespace nvcuda::wmma
