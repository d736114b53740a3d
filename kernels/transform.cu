// Elementwise operations on float32 and float64, and their comparison.
#include "activation.cuh"
#include "reduce.cuh"
#include "window.cuh"

namespace gpud {

constexpr uint32_t kTransformThreads = 128, kTransformPacks = 2;

enum class Elementwise : uint32_t {
  kReLU, kAbs, kTanh, kHardTanh, kSigmoid, kSoftplus,
  kAdd, kSubtract, kMultiply, kDivide,
};

struct TransformArgs {
  const void *a, *b;
  void* out;  // may be a or b
  uint64_t count;
  Elementwise operation;
  uint32_t unused;
};

// Applies f, of one argument or two, to the block's tile.
template <class T, class F>
__device__ inline void map(Block block, const TransformArgs& args, F f) {
  constexpr bool kBinary = std::is_invocable_v<F, T, T>;
  const uint32_t phase = phase_of(static_cast<T*>(args.out));
  const uint64_t first = uint64_t{block.index} * kTransformThreads * kTransformPacks + threadIdx.x;

  Pack<T> a[kTransformPacks];
  [[maybe_unused]] Pack<T> b[kTransformPacks];
  Window<const T>(static_cast<const T*>(args.a), args.count, phase).read(a, first, kTransformThreads, 1);
  if constexpr (kBinary) {
    Window<const T>(static_cast<const T*>(args.b), args.count, phase).read(b, first, kTransformThreads, 1);
  }

  const Window<T> out(static_cast<T*>(args.out), args.count, phase);
#pragma unroll
  for (uint32_t k = 0; k < kTransformPacks; k++) {
#pragma unroll
    for (int i = 0; i < Pack<T>::kSize; i++) {
      if constexpr (kBinary) {
        a[k].at[i] = f(a[k].at[i], b[k].at[i]);
      } else {
        a[k].at[i] = f(a[k].at[i]);
      }
    }
    out.write(first + k * kTransformThreads, a[k]);
  }
}

template <class T>
__device__ inline void transform(Block block, const TransformArgs& args) {
  switch (args.operation) {
    case Elementwise::kReLU: return map<T>(block, args, [](T x) { return relu(x); });
    case Elementwise::kAbs: return map<T>(block, args, [](T x) { return fabs(x); });
    case Elementwise::kTanh: return map<T>(block, args, [](T x) { return tanh(x); });
    case Elementwise::kHardTanh: return map<T>(block, args, [](T x) { return hard_tanh(x); });
    case Elementwise::kSigmoid: return map<T>(block, args, [](T x) { return sigmoid(x); });
    case Elementwise::kSoftplus: return map<T>(block, args, [](T x) { return softplus(x); });
    case Elementwise::kAdd: return map<T>(block, args, [](T x, T y) { return x + y; });
    case Elementwise::kSubtract: return map<T>(block, args, [](T x, T y) { return x - y; });
    case Elementwise::kMultiply: return map<T>(block, args, [](T x, T y) { return x * y; });
    case Elementwise::kDivide: return map<T>(block, args, [](T x, T y) { return x / y; });
  }
}

struct EqualsArgs {
  const void *got, *want;
  uint64_t count;
  double absolute, relative;
  // How many differ and which is first (INT64_MAX if none), then each block's
  // part of the one, then of the other.
  int64_t* out;
  uint32_t* tickets;  // two
};

// Asks for closeness, not for distance, so that a lone NaN or infinity is never close.
template <class T>
__device__ inline bool is_close(T got, T want, T absolute, T relative) {
  if (got == want || (got != got && want != want)) return true;
  return isfinite(got) && isfinite(want) && fabs(got - want) <= fma(relative, fabs(want), absolute);
}

template <class T>
__device__ inline void equals(Block block, const EqualsArgs& args) {
  const auto* data = static_cast<const T*>(args.got);
  const uint32_t phase = phase_of(data);
  const Window<const T> got(data, args.count, phase), want(static_cast<const T*>(args.want), args.count, phase);

  int64_t count = 0, first = highest<int64_t>();
  const uint64_t stride = uint64_t{block.count} * kTransformThreads;
  for (uint64_t pack = uint64_t{block.index} * kTransformThreads + threadIdx.x; pack < got.packs(); pack += stride) {
    const Pack<T> a = got.read(pack, 0), b = want.read(pack, 0);
#pragma unroll
    for (int i = 0; i < Pack<T>::kSize; i++) {
      if (is_close<T>(a.at[i], b.at[i], args.absolute, args.relative)) continue;
      if (count++ == 0) first = pack * Pack<T>::kSize + i - phase;
    }
  }

  if (grid_reduce(count, Sum{}, block, args.out + 2, args.tickets)) store(args.out, count);
  if (grid_reduce(first, Min{}, block, args.out + 2 + block.count, args.tickets + 1)) store(args.out + 1, first);
}

KERNEL(transform_float32, TransformArgs, (kTransformThreads), transform<float>)
KERNEL(transform_float64, TransformArgs, (kTransformThreads), transform<double>)
KERNEL(equals_float32, EqualsArgs, (kTransformThreads), equals<float>)
KERNEL(equals_float64, EqualsArgs, (kTransformThreads), equals<double>)

}  // namespace gpud
