// Sum, product, min and max along X, for each (y, z) row of a block of any shape.
#include "reduce.cuh"

namespace gpud {

// The result is in each row's thread x = 0. Rows may begin and end anywhere in a
// warp: each warp reduces the pieces that it holds, and the piece at its lane 0 is
// passed on to the thread where that row began.
template <class T, class Op>
__device__ inline T row_reduce(T value, Op op, uint32_t rank, uint32_t threads) {
  __shared__ T leading_pieces[kWarp];
  const uint32_t own_warp = rank / kWarp, own_lane = rank % kWarp;
  const uint32_t lanes = min(kWarp, threads - own_warp * kWarp);
  const uint32_t rest_of_row = blockDim.x - threadIdx.x;

  for (uint32_t step = 1; step < kWarp; step *= 2) {
    const T other = __shfl_down_sync(kAllLanes >> (kWarp - lanes), value, step);
    if (own_lane + step < lanes && step < rest_of_row) value = op(value, other);
  }
  if (own_lane == 0) leading_pieces[own_warp] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (uint32_t w = own_warp + 1; w * kWarp < rank + blockDim.x; w++) value = op(value, leading_pieces[w]);
  }
  return value;
}

struct SegmentedArgs {
  const void* in;  // one element for each thread
  void* out;       // one Wide<T> for each row
  Reduction reduction;
  uint32_t unused;
};

template <class T>
__device__ inline void segmented(Block block, const SegmentedArgs& args) {
  const uint32_t rows = blockDim.y * blockDim.z, row = threadIdx.z * blockDim.y + threadIdx.y;
  const uint32_t threads = rows * blockDim.x, rank = row * blockDim.x + threadIdx.x;
  auto value = static_cast<Wide<T>>(load(static_cast<const T*>(args.in) + uint64_t{block.index} * threads + rank));
  with_reduction(args.reduction, [&](auto op) { value = row_reduce(value, op, rank, threads); });
  if (threadIdx.x == 0) store(static_cast<Wide<T>*>(args.out) + uint64_t{block.index} * rows + row, value);
}

KERNEL(segmented_int32, SegmentedArgs, (1024), segmented<int32_t>)
KERNEL(segmented_int64, SegmentedArgs, (1024), segmented<int64_t>)
KERNEL(segmented_float16, SegmentedArgs, (1024), segmented<half>)
KERNEL(segmented_float32, SegmentedArgs, (1024), segmented<float>)
KERNEL(segmented_float64, SegmentedArgs, (1024), segmented<double>)

}  // namespace gpud
