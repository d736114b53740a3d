// Softmax and log-softmax over rows. The row's length decides where it is kept:
//
//   warp   in the registers of 1 to 32 lanes, with many rows to a block
//   block  in the registers of one block
//   long   in shared memory as far as it fits; the rest is read a second time
#include "softmax.cuh"
#include "window.cuh"

namespace gpud {

constexpr uint32_t kSoftmaxPacks = 4;  // held by a thread at once
constexpr uint32_t kWarpPathThreads = 128, kBlockPathThreads = 512, kLongPathThreads = 1024;

struct SoftmaxArgs {
  const void* in;
  void* out;
  uint64_t rows;
  uint32_t columns;
  uint32_t logarithm;
  uint32_t lane_bits;     // warp path: log2 of the lanes to a row
  uint32_t cached_packs;  // long path: what shared memory holds
};

// Rounds to T. The half types have an instruction that takes two values at once.
template <class T>
__device__ inline Pack<T> narrow(const Wide<T>* x) {
  Pack<T> pack;
#pragma unroll
  for (int i = 0; i < Pack<T>::kSize; i += 2) {
    if constexpr (std::is_same_v<T, half>) {
      const __half2 pair = __floats2half2_rn(x[i], x[i + 1]);
      memcpy(pack.at + i, &pair, sizeof(pair));
    } else if constexpr (std::is_same_v<T, bfloat16>) {
      const __nv_bfloat162 pair = __floats2bfloat162_rn(x[i], x[i + 1]);
      memcpy(pack.at + i, &pair, sizeof(pair));
    } else {
      pack.at[i] = x[i];
      pack.at[i + 1] = x[i + 1];
    }
  }
  return pack;
}

// One row of the input and of the output. A row past the last is empty.
template <class In, class Out>
struct Row {
  using Value = Wide<In>;
  static constexpr int kSize = Pack<In>::kSize, kHeld = kSoftmaxPacks * kSize;

  Window<const In, uint32_t> in;
  Window<Out, uint32_t> out;

  __device__ Row(const SoftmaxArgs& args, uint64_t row)
      : Row(static_cast<const In*>(args.in) + row * args.columns, static_cast<Out*>(args.out) + row * args.columns,
            row < args.rows ? args.columns : 0) {}

  __device__ Row(const In* from, Out* to, uint32_t columns)
      : in(from, columns, phase_of(from)), out(to, columns, phase_of(from)) {}

  __device__ static In padding() { return static_cast<In>(lowest<Value>()); }

  __device__ static void widen(Value* x, const Pack<In>& pack) {
#pragma unroll
    for (int i = 0; i < kSize; i++) x[i] = static_cast<Value>(pack.at[i]);
  }

  // Writes the results for one pack of input, which make two if Out is wider.
  __device__ void write(uint32_t pack, const Value* x) const {
    constexpr int kParts = sizeof(Out) / sizeof(In);
#pragma unroll
    for (int i = 0; i < kParts; i++) out.write(pack * kParts + i, narrow<Out>(x + i * Pack<Out>::kSize));
  }

  // The whole softmax, for thread `rank` of the `threads` that hold the row.
  template <class AllReduce>
  __device__ void in_registers(uint32_t rank, uint32_t threads, bool logarithm, AllReduce all_reduce) const {
    Pack<In> packs[kSoftmaxPacks];
    in.read(packs, rank, threads, padding());
    Value x[kHeld];
#pragma unroll
    for (uint32_t k = 0; k < kSoftmaxPacks; k++) widen(x + k * kSize, packs[k]);
    softmax_in_registers(x, logarithm, all_reduce);
#pragma unroll
    for (uint32_t k = 0; k < kSoftmaxPacks; k++) write(rank + k * threads, x + k * kSize);
  }
};

template <class In, class Out>
__device__ inline void softmax_warp(Block block, const SoftmaxArgs& args) {
  const uint32_t lanes = 1 << args.lane_bits;
  const Row<In, Out> row(args, (uint64_t{block.index} * kWarpPathThreads + threadIdx.x) >> args.lane_bits);
  row.in_registers(threadIdx.x & (lanes - 1), lanes, args.logarithm,
                   [&](auto x, auto op) { return group_all_reduce(x, lanes, op); });
}

template <class In, class Out>
__device__ inline void softmax_block(Block block, const SoftmaxArgs& args) {
  const Row<In, Out> row(args, block.index);
  row.in_registers(threadIdx.x, blockDim.x, args.logarithm, [](auto x, auto op) { return block_all_reduce(x, op); });
}

template <class In, class Out>
__device__ inline void softmax_long(Block block, const SoftmaxArgs& args) {
  using Value = Wide<In>;
  constexpr int kSize = Pack<In>::kSize;
  const Row<In, Out> row(args, block.index);
  const uint32_t tile = kSoftmaxPacks * blockDim.x, tiles = (row.in.packs() + tile - 1) / tile;
  // A thread reads back only what it put here itself, so no barrier guards it.
  Pack<In>* cache = dynamic_shared<Pack<In>>();
  Pack<In> packs[kSoftmaxPacks];
  Value x[kSize];

  // The sum follows a running peak, which starts finite: -inf less -inf is NaN.
  Value peak = std::is_same_v<Value, float> ? -FLT_MAX : -DBL_MAX, sum = 0;
  for (uint32_t t = 0; t < tiles; t++) {
    const uint32_t first = t * tile + threadIdx.x;
    row.in.read(packs, first, blockDim.x, row.padding());
#pragma unroll
    for (uint32_t k = 0; k < kSoftmaxPacks; k++) {
      const uint32_t pack = first + k * blockDim.x;
      if (pack < args.cached_packs) cache[pack] = packs[k];
      row.widen(x, packs[k]);
      Value higher = peak, part = 0;
#pragma unroll
      for (const Value value : x) higher = fmax(higher, value);
#pragma unroll
      for (const Value value : x) part += decay(value - higher);
      sum = fma(sum, decay(peak - higher), part);
      peak = higher;
    }
  }
  const Value row_peak = block_all_reduce(peak, Peak{});
  const Normaliser<Value> normalise(block_all_reduce(sum * decay(peak - row_peak), Sum{}), args.logarithm);

  // Backwards, since what was read last is the likeliest to be in L2 still.
  for (uint32_t t = tiles; t-- > 0;) {
    const uint32_t first = t * tile + threadIdx.x;
#pragma unroll
    for (uint32_t k = 0; k < kSoftmaxPacks; k++) {
      const uint32_t pack = first + k * blockDim.x;
      packs[k] = pack < args.cached_packs ? cache[pack] : row.in.read(pack, row.padding());
    }
#pragma unroll
    for (uint32_t k = 0; k < kSoftmaxPacks; k++) {
      row.widen(x, packs[k]);
#pragma unroll
      for (Value& value : x) value = normalise(args.logarithm ? value - row_peak : decay(value - row_peak));
      row.write(first + k * blockDim.x, x);
    }
  }
}

#define SOFTMAX_KERNELS(types, In, Out)                                                   \
  KERNEL(softmax_warp_##types, SoftmaxArgs, (kWarpPathThreads), softmax_warp<In, Out>)    \
  KERNEL(softmax_block_##types, SoftmaxArgs, (kBlockPathThreads), softmax_block<In, Out>) \
  KERNEL(softmax_long_##types, SoftmaxArgs, (kLongPathThreads), softmax_long<In, Out>)

SOFTMAX_KERNELS(float64_float64, double, double)
SOFTMAX_KERNELS(float32_float32, float, float)
SOFTMAX_KERNELS(float16_float16, half, half)
SOFTMAX_KERNELS(float16_float32, half, float)
SOFTMAX_KERNELS(bfloat16_bfloat16, bfloat16, bfloat16)
SOFTMAX_KERNELS(bfloat16_float32, bfloat16, float)

}  // namespace gpud
