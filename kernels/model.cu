// One step of a very small transformer, run whole on every SM: attention with a
// residual, a feed-forward layer, and the KL loss of the predictions.
#include "activation.cuh"
#include "kldiv.cuh"
#include "softmax.cuh"
#include "tile.cuh"

namespace gpud {

// Tokens, features and vocabulary alike, so that a warp holds a row.
constexpr uint32_t kSide = kWarp, kCells = kSide * kSide;

struct ModelInput {
  half tokens[kCells], to_query[kCells], to_key[kCells], to_value[kCells];
  float to_hidden[kCells], to_logits[kCells], target[kCells];
};

// Sets every cell to f(cell). Like each stage below, it ends with a barrier.
template <class F>
__device__ inline void fill(float* matrix, F f) {
  for (uint32_t i = threadIdx.x; i < kCells; i += kSmThreads) matrix[i] = f(i);
  __syncthreads();
}

// out = a × bᵀ
template <class T>
__device__ inline void multiply(float* out, const T* a, const T* b) {
  fill(out, [&](uint32_t i) {
    float sum = 0;
    for (uint32_t k = 0; k < kSide; k++) {
      sum = fmaf(static_cast<float>(a[i / kSide * kSide + k]), static_cast<float>(b[i % kSide * kSide + k]), sum);
    }
    return sum;
  });
}

#if __CUDA_ARCH__ >= 700
__device__ inline void multiply(float* out, const half* a, const half* b) {
  const uint32_t row = warp() / 2 * HalfTile::kRows, column = warp() % 2 * HalfTile::kColumns;
  if (row < kSide) {
    HalfTile::C sum;
    HalfTile::clear(sum);
    for (uint32_t k = 0; k < kSide; k += HalfTile::kDepth) {
      HalfTile::A left;
      HalfTile::B right;
      HalfTile::load(left, a + row * kSide + k, kSide);
      HalfTile::load(right, b + column * kSide + k, kSide);
      HalfTile::accumulate(sum, left, right);
    }
    wmma::store_matrix_sync(out + row * kSide + column, sum, kSide, wmma::mem_row_major);
  }
  __syncthreads();
}
#endif

__device__ inline void softmax_rows(float* matrix) {
  fill(matrix, [&](uint32_t i) {
    float x[] = {matrix[i]};
    softmax_in_registers(x, false, [](float value, auto op) { return group_all_reduce(value, kWarp, op); });
    return x[0];
  });
}

__device__ inline void model_step(Block block, const PerSmArgs& args) {
  const auto& in = *static_cast<const ModelInput*>(args.operands);
  float *queries = dynamic_shared<float>(), *keys = queries + kCells, *values = keys + kCells;
  float *attention = values + kCells, *mixed = attention + kCells, *hidden = mixed + kCells;
  float *predicted = hidden + kCells, *losses = predicted + kCells;

  multiply(queries, in.tokens, in.to_query);
  multiply(keys, in.tokens, in.to_key);
  multiply(values, in.to_value, in.tokens);  // transposed, ready to be a right operand
  multiply(attention, queries, keys);
  fill(attention, [&](uint32_t i) { return i % kSide > i / kSide ? lowest<float>() : attention[i]; });
  softmax_rows(attention);
  multiply(mixed, attention, values);
  fill(mixed, [&](uint32_t i) { return tanhf(mixed[i] + static_cast<float>(in.tokens[i])); });

  multiply(hidden, mixed, in.to_hidden);
  fill(hidden, [&](uint32_t i) { return softplus(hidden[i]); });
  multiply(predicted, hidden, in.to_logits);
  softmax_rows(predicted);
  fill(losses, [&](uint32_t i) { return group_all_reduce(kl_term(predicted[i], in.target[i]), kWarp, Sum{}); });

  // The results are the predictions, then each token's loss.
  const Slab slab(block, args);
  for (uint32_t i = threadIdx.x; i < kCells; i += kSmThreads) slab.put(i, bit_cast<uint32_t>(predicted[i]));
  if (warp() == 0) slab.put(kCells + lane(), bit_cast<uint32_t, float>(losses[lane() * kSide] * M_LN2));
  slab.sign();
}

PER_SM_KERNEL(model, model_step)

}  // namespace gpud
