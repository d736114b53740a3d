// Matrix products from registers at full rate, in each type that mma.sync has.
#include "mixed.cuh"
#include "tile.cuh"

namespace gpud {

#if __CUDA_ARCH__ >= 700

// A step adds the products of two A tiles and four B tiles to eight accumulators. These
// start at zero in each batch, so that no sum grows enough to hide more than a few bits.
//
// The operands are sets of those six tiles. The first holds integers. Of the rest, the
// even ones sweep the exponents in A and the odd ones in B.
template <class T>
struct Products {
  static constexpr uint32_t kAs = 2, kBs = 4, kSets = 16;
  static constexpr uint32_t kATile = T::kRows * T::kDepth, kBTile = T::kColumns * T::kDepth, kSet = kAs * kATile + kBs * kBTile;

  __device__ static uint32_t run(Block, const PerSmArgs& args, Batch batch) {
    const auto* a_tiles = static_cast<const typename T::In*>(args.operands);
    const auto* b_tiles = a_tiles + kAs * kATile;
    if (batch.index > 0) {
      const uint32_t set = warp() + batch.index - 1;
      a_tiles += (1 + set % kSets) * kSet;
      b_tiles += (1 + (set + 2 * (batch.index / kSets)) % kSets) * kSet;
    }

    typename T::A a[kAs];
    typename T::B b[kBs];
    typename T::C sums[kAs * kBs];
#pragma unroll
    for (uint32_t i = 0; i < kAs; i++) T::load(a[i], a_tiles + i * kATile);
#pragma unroll
    for (uint32_t i = 0; i < kBs; i++) T::load(b[i], b_tiles + i * kBTile);
#pragma unroll
    for (auto& sum : sums) T::clear(sum);
#pragma unroll 2
    for (uint32_t step = 0; step < batch.steps; step++) {
#pragma unroll
      for (uint32_t i = 0; i < kAs * kBs; i++) T::accumulate(sums[i], a[i / kBs], b[i % kBs]);
    }

    uint32_t checksum = 0;
#pragma unroll
    for (const auto& sum : sums) {
#pragma unroll
      for (const auto element : sum.x) checksum = checksum * place_weight(batch) + word_sum(element);
    }
    return checksum;
  }
};

PER_SM_KERNEL(tensor_float16, sustain_with_others<Products<HalfTile>>)
#endif

#if __CUDA_ARCH__ >= 750
PER_SM_KERNEL(tensor_int8, sustain_with_others<Products<Tile<16, 16, 16, signed char, int32_t>>>)
#endif

#if __CUDA_ARCH__ >= 800
PER_SM_KERNEL(tensor_bfloat16, sustain_with_others<Products<Tile<16, 16, 16, bfloat16, float>>>)
PER_SM_KERNEL(tensor_tf32, sustain_with_others<Products<Tile<16, 16, 8, float, float, wmma::precision::tf32>>>)
PER_SM_KERNEL(tensor_float64, sustain<Products<Tile<8, 8, 4, double, double>>>)
#endif

#if __CUDA_ARCH__ >= 890
// WMMA has no FP8, so this Tile lays out its own fragments.
struct FP8Tile {
  using In = uint8_t;
  static constexpr int kRows = 16, kColumns = 8, kDepth = 32;
  using A = uint32_t[4];
  using B = uint32_t[2];
  struct C {
    float x[4];
  };

  // This lane's four elements of one of eight rows, in one half of the depth.
  __device__ static uint32_t four(const In* rows, uint32_t half) {
    return gpud::load(reinterpret_cast<const uint32_t*>(rows + lane() / 4 * kDepth + 16 * half) + lane() % 4);
  }

  __device__ static void load(A& a, const In* tile) {
#pragma unroll
    for (uint32_t i = 0; i < 4; i++) a[i] = four(tile + i % 2 * 8 * kDepth, i / 2);
  }

  __device__ static void load(B& b, const In* tile) {
#pragma unroll
    for (uint32_t i = 0; i < 2; i++) b[i] = four(tile, i);
  }

  __device__ static void clear(C& sum) { sum = {}; }
  __device__ static void accumulate(C& sum, const A& a, const B& b) { mma_fp8(sum.x, a, b); }
};

PER_SM_KERNEL(tensor_fp8, sustain_with_others<Products<FP8Tile>>)
#endif

}  // namespace gpud
