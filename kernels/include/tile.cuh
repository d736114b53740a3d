// Matrix products on the tensor cores, by one warp. Both operands are stored with
// K running fastest, so a product is A × Bᵀ.
#pragma once

#include "census.cuh"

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

  // Adds up two products, the second of whose operands lie `next` elements on.
  // Rows of the result are `out_stride` apart, and those of the operands `in_stride`.
  __device__ static void multiply(Out* out, int out_stride, const In* a, const In* b, int in_stride, int next) {
    C sum;
    wmma::fill_fragment(sum, 0);
    for (int i = 0; i < 2; i++) {
      A left;
      B right;
      wmma::load_matrix_sync(left, a + i * next, in_stride);
      wmma::load_matrix_sync(right, b + i * next, in_stride);
      wmma::mma_sync(sum, left, right, sum);
    }
    wmma::store_matrix_sync(out, sum, out_stride, wmma::mem_row_major);
  }
};

using HalfTile = Tile<16, 16, 16, half, float>;

// Digests a tile that this warp has just written to shared memory, and frees it for reuse.
template <class T>
__device__ inline void digest_tile(Digest& digest, const T* tile, uint32_t count) {
  __syncwarp();
  for (uint32_t i = lane(); i < count; i += kWarp) digest.add(tile[i]);
  __syncwarp();
}

// Keeps the tensor cores full from registers: each step adds the products of two
// A tiles and four B tiles, which lie in that order, to eight accumulators.
class ProductStream {
 public:
  __device__ explicit ProductStream(const half* tiles) {
#pragma unroll
    for (int i = 0; i < kAs; i++) wmma::load_matrix_sync(a_[i], tiles + i * kElements, kSide);
#pragma unroll
    for (int i = 0; i < kBs; i++) wmma::load_matrix_sync(b_[i], tiles + (kAs + i) * kElements, kSide);
#pragma unroll
    for (int i = 0; i < kAs * kBs; i++) wmma::fill_fragment(sums_[i], 0);
  }

  __device__ void step() {
#pragma unroll
    for (int i = 0; i < kAs * kBs; i++) wmma::mma_sync(sums_[i], a_[i / kBs], b_[i % kBs], sums_[i]);
  }

  // The first A and B hold small integers, so the host knows their product exactly.
  // The others are random, to draw power as real data does.
  __device__ void digest(Digest& exact, Digest& agreed) const {
    float* tile = dynamic_shared<float>() + warp() * kElements;
#pragma unroll
    for (int i = 0; i < kAs * kBs; i++) {
      wmma::store_matrix_sync(tile, sums_[i], kSide, wmma::mem_row_major);
      digest_tile(i == 0 ? exact : agreed, tile, kElements);
    }
  }

 private:
  static constexpr int kAs = 2, kBs = 4, kSide = 16, kElements = kSide * kSide;
  HalfTile::A a_[kAs];
  HalfTile::B b_[kBs];
  HalfTile::C sums_[kAs * kBs];
};

}  // namespace gpud

#else

namespace gpud {

// Without tensor cores there is nothing to keep full.
struct ProductStream {
  __device__ explicit ProductStream(const half*) {}
  __device__ void step() {}
  __device__ void digest(Digest&, Digest&) const {}
};

}  // namespace gpud

#endif
