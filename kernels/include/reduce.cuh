// Reductions over a warp, a block and a grid. Each combines in a fixed order, so
// it gives the same bits on every run and every SM. Every thread of the scope
// must call, in a one-dimensional block of whole warps; a thread with nothing to
// add passes the operation's identity.
#pragma once

#include "kernel.cuh"
#include "numeric.cuh"

namespace gpud {

struct Sum {
  template <class T> __device__ static T identity() { return 0; }
  template <class T> __device__ T operator()(T a, T b) const { return wrapping(a) + wrapping(b); }
};

struct Product {
  template <class T> __device__ static T identity() { return 1; }
  template <class T> __device__ T operator()(T a, T b) const { return wrapping(a) * wrapping(b); }
};

// Min and Max keep a NaN, as PyTorch's do.
struct Min {
  template <class T> __device__ static T identity() { return highest<T>(); }
  template <class T> __device__ T operator()(T a, T b) const { return a < b || a != a ? a : b; }
};

struct Max {
  template <class T> __device__ static T identity() { return lowest<T>(); }
  template <class T> __device__ T operator()(T a, T b) const { return a > b || a != a ? a : b; }
};

enum class Reduction : uint32_t { kSum, kProduct, kMin, kMax };

// Calls body with the operation that the host chose, outside of any loop.
template <class Body>
__device__ inline void with_reduction(Reduction reduction, Body body) {
  switch (reduction) {
    case Reduction::kSum: return body(Sum{});
    case Reduction::kProduct: return body(Product{});
    case Reduction::kMin: return body(Min{});
    case Reduction::kMax: return body(Max{});
  }
}

// The result is in lane 0.
template <class T, class Op>
__device__ inline T warp_reduce(T value, Op op) {
#pragma unroll
  for (uint32_t step = kWarp / 2; step > 0; step /= 2) value = op(value, __shfl_down_sync(kAllLanes, value, step));
  return value;
}

// Splits the warp into groups of `lanes`, a power of two. Every lane gets its group's result.
template <class T, class Op>
__device__ inline T group_all_reduce(T value, uint32_t lanes, Op op) {
#pragma unroll
  for (uint32_t step = kWarp / 2; step > 0; step /= 2) {
    if (step < lanes) value = op(value, __shfl_xor_sync(kAllLanes, value, step));
  }
  return value;
}

// Returns warp i's result in lane i of every warp. Before a second call with the
// same T and Op, the block must pass a barrier.
template <class T, class Op>
__device__ inline T gather_warps(T value, Op op) {
  __shared__ T results[kWarp];
  value = warp_reduce(value, op);
  if (lane() == 0) results[warp()] = value;
  __syncthreads();
  return lane() < blockDim.x / kWarp ? results[lane()] : Op::template identity<T>();
}

// The result is in thread 0. See gather_warps on calling it twice.
template <class T, class Op>
__device__ inline T block_reduce(T value, Op op) {
  value = gather_warps(value, op);
  return warp() == 0 ? warp_reduce(value, op) : value;
}

// Every thread gets the result. See gather_warps on calling it twice.
template <class T, class Op>
__device__ inline T block_all_reduce(T value, Op op) {
  return group_all_reduce(gather_warps(value, op), kWarp, op);
}

// Reduces over the grid in one launch: each block leaves a partial result and takes
// a ticket, and whichever comes last combines them all, in block order. Returns
// true in the one thread whose `value` is the result. The ticket counter must
// start at zero, and is left so.
template <class T, class Op>
__device__ inline bool grid_reduce(T& value, Op op, Block block, T* partials, uint32_t* ticket) {
  value = block_reduce(value, op);
  bool last = false;
  if (threadIdx.x == 0) {
    store(partials + block.index, value);
    last = take_ticket(ticket, block.count) == block.count - 1;
  }
  if (!__syncthreads_or(last)) return false;

  value = Op::template identity<T>();
  for (uint32_t i = threadIdx.x; i < block.count; i += blockDim.x) value = op(value, load_coherent(partials + i));
  value = block_reduce(value, op);
  return threadIdx.x == 0;
}

}  // namespace gpud
