// Matrix products on the tensor cores, by one warp. Both operands are stored with
// K running fastest, so a product is A × Bᵀ.
#pragma once

#include "per_sm.cuh"

#if __CUDA_ARCH__ >= 700
#include <mma.h>

namespace gpud {

namespace wmma = nvcuda::wmma;

// An M×K by K×N instruction on Stored elements, which it reads as Operand.
template <int M, int N, int K, class Stored, class Accumulated, class Operand = Stored>
struct Tile {
  using In = Stored;
  using Out = Accumulated;
  using A = wmma::fragment<wmma::matrix_a, M, N, K, Operand, wmma::row_major>;
  using B = wmma::fragment<wmma::matrix_b, M, N, K, Operand, wmma::col_major>;
  using C = wmma::fragment<wmma::accumulator, M, N, K, Out>;
  static constexpr int kRows = M, kColumns = N, kDepth = K;

  // Rows of a tile are `stride` elements apart.
  template <class Fragment>
  __device__ static void load(Fragment& fragment, const In* tile, int stride = kDepth) {
    wmma::load_matrix_sync(fragment, tile, stride);
  }

  __device__ static void clear(C& sum) { wmma::fill_fragment(sum, 0); }
  __device__ static void accumulate(C& sum, const A& a, const B& b) { wmma::mma_sync(sum, a, b, sum); }
};

using HalfTile = Tile<16, 16, 16, half, float>;

}  // namespace gpud

#endif
