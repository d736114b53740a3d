// Matrix products on every SM's tensor cores, in each type that the card has.
#include "tile.cuh"

namespace gpud {

#if __CUDA_ARCH__ >= 700

// Each step takes two fresh pairs of A and B, so that the second instruction adds
// to the first one's result.
template <class T>
__device__ inline void multiply_tiles(const CensusArgs& args, Digest& digest) {
  constexpr int kPair = (T::kRows + T::kColumns) * T::kDepth, kResults = T::kRows * T::kColumns;
  auto* tile = dynamic_shared<typename T::Out>() + warp() * kResults;
  const auto* a = static_cast<const typename T::In*>(args.operands);
  for (uint32_t step = 0; step < args.steps; step++, a += 2 * kPair) {
    T::multiply(tile, T::kColumns, a, a + T::kRows * T::kDepth, T::kDepth, kPair);
    digest_tile(digest, tile, kResults);
  }
}

__device__ inline void stream_products(Block block, const CensusArgs& args) {
  ProductStream stream(static_cast<const half*>(args.operands));
#pragma unroll 4
  for (uint32_t step = 0; step < args.steps; step++) stream.step();
  Digest exact, agreed;
  stream.digest(exact, agreed);
  const Slab slab(block, args);
  slab.put(threadIdx.x, exact.value);
  slab.put(kCensusThreads + threadIdx.x, agreed.value);
  slab.sign();
}

CENSUS_KERNEL(tensor_float16, census<multiply_tiles<HalfTile>>)
CENSUS_KERNEL(tensor_rate, stream_products)
#endif

#if __CUDA_ARCH__ >= 750
CENSUS_KERNEL(tensor_int8, census<multiply_tiles<Tile<16, 16, 16, signed char, int32_t>>>)
#endif

#if __CUDA_ARCH__ >= 800
CENSUS_KERNEL(tensor_bfloat16, census<multiply_tiles<Tile<16, 16, 16, bfloat16, float>>>)
CENSUS_KERNEL(tensor_tf32, census<multiply_tiles<Tile<16, 16, 8, float, float, wmma::precision::tf32>>>)
CENSUS_KERNEL(tensor_float64, census<multiply_tiles<Tile<8, 8, 4, double, double>>>)
#endif

#if __CUDA_ARCH__ >= 890
// WMMA has no FP8, so this Tile lays out its own fragments.
struct FP8Tile {
  using In = uint8_t;
  using Out = float;
  static constexpr int kRows = 16, kColumns = 8, kDepth = 32;

  __device__ static void multiply(float* out, int out_stride, const In* a, const In* b, int in_stride, int next) {
    const uint32_t group = lane() / 4, member = lane() % 4;
    float sum[4] = {};
    for (int pair = 0; pair < 2; pair++) {
      const auto four = [&](const In* matrix, uint32_t row, int column) {
        return load(reinterpret_cast<const uint32_t*>(matrix + pair * next + row * in_stride + column) + member);
      };
      const uint32_t left[] = {four(a, group, 0), four(a, group + 8, 0), four(a, group, 16), four(a, group + 8, 16)};
      const uint32_t right[] = {four(b, group, 0), four(b, group, 16)};
      mma_fp8(sum, left, right);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) out[(group + i / 2 * 8) * out_stride + 2 * member + i % 2] = sum[i];
  }
};

CENSUS_KERNEL(tensor_fp8, census<multiply_tiles<FP8Tile>>)
#endif

}  // namespace gpud
