// The range of each unit's instructions, on special values too. scalar.cu then runs
// the commonest ones at full rate. Every warp does the same work, lane by lane.
// Operations name their rounding, so the compiler fuses none, and sm.go can do the
// same on the host.
#include "per_sm.cuh"

namespace gpud {

struct Operands {
  uint64_t a, b, c;
};

__device__ inline Operands operands(const PerSmArgs& args, uint32_t step) {
  const uint64_t* words = static_cast<const uint64_t*>(args.operands) + 3 * (step * kWarp + lane());
  return {load(words), load(words + 1), load(words + 2)};
}

template <class T>
__device__ inline T low(uint64_t word) {
  return bit_cast<T>(static_cast<uint32_t>(word));
}

// A warp's one result is the sum of its digests.
__device__ inline void put_digests(const Slab& slab, const Digest& digest) {
  const uint32_t sum = warp_sum(digest.value);
  if (lane() == 0) slab.put(warp(), sum);
}

template <void (*unit)(Operands, Digest&)>
__device__ inline void each_step(Block block, const PerSmArgs& args) {
  Digest digest;
  for (uint32_t step = 0; step < args.steps; step++) unit(operands(args, step), digest);
  const Slab slab(block, args);
  put_digests(slab, digest);
  slab.sign();
}

__device__ inline void integer_unit(Operands x, Digest& digest) {
  const uint32_t a = x.a, b = x.b, c = x.c;
  digest.add(a * b + c);
  digest.add(__umulhi(a, b));
  digest.add((a & b) ^ (~a & c));
  digest.add((a << (c % 32)) - (b >> (c % 32)));
  digest.add(low<int32_t>(a) >> (b % 32));
  digest.add(min(low<int32_t>(a), low<int32_t>(b)));
  digest.add(a / (b | 1));
  digest.add(__popc(a) + 64 * __clz(b));
  digest.add(__brev(c));
  digest.add(x.a * x.b + x.c);
}

__device__ inline void float32_unit(Operands x, Digest& digest) {
  const float a = low<float>(x.a), b = low<float>(x.b), c = low<float>(x.c);
  digest.add(__fadd_rn(a, c));
  digest.add(__fmul_rn(a, b));
  digest.add(__fmaf_rn(a, b, c));
  digest.add(__fdiv_rn(a, b));
  digest.add(__fsqrt_rn(a));
  digest.add(a < c ? a : c);
}

__device__ inline void float64_unit(Operands x, Digest& digest) {
  const double a = bit_cast<double>(x.a), b = bit_cast<double>(x.b), c = bit_cast<double>(x.c);
  digest.add(__dadd_rn(a, c));
  digest.add(__dmul_rn(a, b));
  digest.add(__fma_rn(a, b, c));
  digest.add(__ddiv_rn(a, b));
  digest.add(__dsqrt_rn(a));
  digest.add(a < c ? a : c);
}

template <class Pair>
__device__ inline void pair_unit(Operands x, Digest& digest) {
  const Pair a = low<Pair>(x.a), b = low<Pair>(x.b), c = low<Pair>(x.c);
  const Pair results[] = {__hadd2_rn(a, c), __hmul2_rn(a, b), __hfma2(a, b, c)};
#pragma unroll
  for (const Pair& result : results) {
    digest.add(static_cast<float>(result.x));
    digest.add(static_cast<float>(result.y));
  }
}

// a is a float32, b a float64 and c an integer.
__device__ inline void conversion_unit(Operands x, Digest& digest) {
  const float a = low<float>(x.a);
  digest.add(__half2float(__float2half_rn(a)));
  digest.add(__bfloat162float(__float2bfloat16_rn(a)));
  digest.add(static_cast<double>(a));
  digest.add(__float2int_rz(a));
  digest.add(rintf(a));
  digest.add(__double2float_rn(bit_cast<double>(x.b)));
  digest.add(__int2float_rn(low<int32_t>(x.c)));
  digest.add(__ll2double_rn(x.c));
}

// These are approximations with no one right answer, but every SM gives the same.
__device__ inline void special_unit(Operands x, Digest& digest) {
  const float a = low<float>(x.a), b = low<float>(x.b), c = low<float>(x.c);
  digest.add(exp2_approx(a));
  digest.add(__sinf(a));
  digest.add(__cosf(c));
  digest.add(__log2f(fabsf(b)));
  digest.add(rsqrtf(fabsf(c)));
  digest.add(reciprocal_approx(b));
}

__device__ inline void shuffle_unit(Operands x, Digest& digest) {
  const uint32_t a = x.a, distance = __shfl_sync(kAllLanes, low<uint32_t>(x.c), 0) % kWarp;
  digest.add(__shfl_sync(kAllLanes, a, x.b % kWarp));
  digest.add(__shfl_xor_sync(kAllLanes, a, distance));
  digest.add(__shfl_up_sync(kAllLanes, a, distance));
  digest.add(__shfl_down_sync(kAllLanes, a, distance));
  digest.add(__ballot_sync(kAllLanes, a & 1));
}

// Times a loop that touches no memory, and so takes the same cycles on every sound SM.
__device__ inline void keep_pace(Block block, const PerSmArgs& args) {
  Digest digest;
  digest.add(operands(args, 0).a);
  const Slab slab(block, args);
  put_digests(slab, digest);  // waits for the load
  __syncthreads();
  const int64_t start = clock64();
  for (uint32_t step = 0; step < args.steps; step++) digest.add(step);
  put_digests(slab, digest);
  slab.sign(clock64() - start);
}

PER_SM_KERNEL(sm_integer, each_step<integer_unit>)
PER_SM_KERNEL(sm_float32, each_step<float32_unit>)
PER_SM_KERNEL(sm_float64, each_step<float64_unit>)
PER_SM_KERNEL(sm_float16, each_step<pair_unit<__half2>>)
#if __CUDA_ARCH__ >= 800
PER_SM_KERNEL(sm_bfloat16, each_step<pair_unit<__nv_bfloat162>>)
#endif
PER_SM_KERNEL(sm_conversion, each_step<conversion_unit>)
PER_SM_KERNEL(sm_special, each_step<special_unit>)
PER_SM_KERNEL(sm_shuffle, each_step<shuffle_unit>)
PER_SM_KERNEL(sm_pace, keep_pace)

}  // namespace gpud
