// CUDA's single-precision math functions, and integer floor division.
#include "reduce.cuh"
#include "window.cuh"

namespace gpud {

constexpr uint32_t kMathThreads = 256;

// Functions are numbered as in internal/mathref. One copy serves both kernels.
__device__ __noinline__ float evaluate(uint32_t function, float x, float y, float z, float w) {
  switch (function) {
    case 0: return acosf(x);
    case 1: return acoshf(x);
    case 2: return asinf(x);
    case 3: return asinhf(x);
    case 4: return atan2f(x, y);
    case 5: return atanf(x);
    case 6: return atanhf(x);
    case 7: return cbrtf(x);
    case 8: return ceilf(x);
    case 9: return copysignf(x, y);
    case 10: return cosf(x);
    case 11: return coshf(x);
    case 12: return cospif(x);
    case 13: return cyl_bessel_i0f(x);
    case 14: return cyl_bessel_i1f(x);
    case 15: return erfcf(x);
    case 16: return erfcinvf(x);
    case 17: return erfcxf(x);
    case 18: return erff(x);
    case 19: return erfinvf(x);
    case 20: return exp10f(x);
    case 21: return exp2f(x);
    case 22: return expf(x);
    case 23: return expm1f(x);
    case 24: return fabsf(x);
    case 25: return fdimf(x, y);
    case 26: return fdividef(x, y);
    case 27: return floorf(x);
    case 28: return fmaf(x, y, z);
    case 29: return fmaxf(x, y);
    case 30: return fminf(x, y);
    case 31: return fmodf(x, y);
    case 32: return hypotf(x, y);
    case 33: return j0f(x);
    case 34: return j1f(x);
    case 35: return lgammaf(x);
    case 36: return log10f(x);
    case 37: return log1pf(x);
    case 38: return log2f(x);
    case 39: return logbf(x);
    case 40: return logf(x);
    case 41: return nextafterf(x, y);
    case 42: return norm3df(x, y, z);
    case 43: return norm4df(x, y, z, w);
    case 44: return normcdff(x);
    case 45: return normcdfinvf(x);
    case 46: return powf(x, y);
    case 47: return rcbrtf(x);
    case 48: return remainderf(x, y);
    case 49: return rhypotf(x, y);
    case 50: return rnorm3df(x, y, z);
    case 51: return rnorm4df(x, y, z, w);
    case 52: return roundf(x);
    case 53: return rsqrtf(x);
    case 54: return sinf(x);
    case 55: return sinhf(x);
    case 56: return sinpif(x);
    case 57: return sqrtf(x);
    case 58: return tanf(x);
    case 59: return tanhf(x);
    case 60: return tgammaf(x);
    case 61: return truncf(x);
    case 62: return y0f(x);
    case 63: return y1f(x);
    default: return NAN;
  }
}

struct MathArgs {
  const Pack<float>* in;  // four arguments for each result
  float* out;
  uint64_t count;
  uint32_t function, unused;
};

__device__ inline void apply_function(Block block, const MathArgs& args) {
  const uint64_t i = uint64_t{block.index} * kMathThreads + threadIdx.x;
  if (i >= args.count) return;
  const Pack<float> x = load(args.in + i);
  store(args.out + i, evaluate(args.function, x.at[0], x.at[1], x.at[2], x.at[3]));
}

struct SweepArgs {
  uint64_t* out;  // a checksum for each block
  uint32_t first, steps, function, unused;
};

// Visits inputs first, first + 1, ... in an order that reaches all 2^32, and spreads
// any part of them over the whole range. A warp's 32 are neighbours, and branch alike.
__device__ inline void sweep_function(Block block, const SweepArgs& args) {
  uint64_t checksum = 0;
  for (uint32_t step = 0; step < args.steps; step++) {
    const uint32_t i = args.first + (block.index * args.steps + step) * kMathThreads + threadIdx.x;
    const uint32_t input = (i - lane()) * 0x9e3779b1 + lane();
    const float result = evaluate(args.function, bit_cast<float>(input), 0, 0, 0);
    checksum = ((checksum << 29 | checksum >> 35) + bit_cast<uint32_t>(result) + input) * 0x9e3779b97f4a7c15;
  }
  checksum = block_reduce(checksum, Sum{});
  if (threadIdx.x == 0) store(args.out + block.index, checksum);
}

struct FloorDivideArgs {
  const void *a, *b;
  void* out;
  uint64_t count;
};

// Rounds towards minus infinity, as Python does, where C rounds towards zero.
template <class T>
__device__ inline void floor_divide(Block block, const FloorDivideArgs& args) {
  const uint64_t i = uint64_t{block.index} * kMathThreads + threadIdx.x;
  if (i >= args.count) return;
  const T a = load(static_cast<const T*>(args.a) + i), b = load(static_cast<const T*>(args.b) + i);
  store<T>(static_cast<T*>(args.out) + i, a / b - (a % b != 0 && (a < 0) != (b < 0)));
}

KERNEL(math_apply, MathArgs, (kMathThreads), apply_function)
KERNEL(math_sweep, SweepArgs, (kMathThreads), sweep_function)
KERNEL(floor_divide_int32, FloorDivideArgs, (kMathThreads), floor_divide<int32_t>)
KERNEL(floor_divide_int64, FloorDivideArgs, (kMathThreads), floor_divide<int64_t>)

}  // namespace gpud
