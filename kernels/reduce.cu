// Sum, product, min and max of an array, in one launch.
#include "reduce.cuh"
#include "window.cuh"

namespace gpud {

constexpr uint32_t kReduceThreads = 512, kReducePacks = 4;

struct ReduceArgs {
  const void* in;
  uint64_t count;
  void* out;  // the result, then a partial one for each block, all as Wide<T>
  uint32_t* ticket;
  Reduction reduction;
  uint32_t unused;
};

template <class T>
__device__ inline void reduce(Block block, const ReduceArgs& args) {
  with_reduction(args.reduction, [&](auto op) {
    const auto* data = static_cast<const T*>(args.in);
    const Window<const T> in(data, args.count, phase_of(data));
    const Wide<T> identity = op.template identity<Wide<T>>();
    constexpr uint64_t kTile = kReduceThreads * kReducePacks;

    Wide<T> total = identity;
    for (uint64_t first = block.index * kTile + threadIdx.x; first < in.packs(); first += block.count * kTile) {
      Pack<T> packs[kReducePacks];
      in.read(packs, first, kReduceThreads, static_cast<T>(identity));
      Wide<T> part = identity;
#pragma unroll
      for (const Pack<T>& pack : packs) {
#pragma unroll
        for (const T& x : pack.at) part = op(part, static_cast<Wide<T>>(x));
      }
      total = op(total, part);
    }

    auto* out = static_cast<Wide<T>*>(args.out);
    if (grid_reduce(total, op, block, out + 1, args.ticket)) store(out, total);
  });
}

KERNEL(reduce_int32, ReduceArgs, (kReduceThreads), reduce<int32_t>)
KERNEL(reduce_int64, ReduceArgs, (kReduceThreads), reduce<int64_t>)
KERNEL(reduce_float16, ReduceArgs, (kReduceThreads), reduce<half>)
KERNEL(reduce_float32, ReduceArgs, (kReduceThreads), reduce<float>)
KERNEL(reduce_float64, ReduceArgs, (kReduceThreads), reduce<double>)

}  // namespace gpud
