// The scalar units at full rate. Each thread holds one operand a and 16 each of b and c,
// and each step works through them with fresh random bits in some. Results are added up
// as integers, so that no wrong bit is rounded away. scalar.go does the same on the host.
#pragma once

#include "sustained.cuh"

namespace gpud {

constexpr uint32_t kPairs = 16;

// A unit's operands are rows of a word for each thread: a, then b and c of each pair.
// The units' tables lie in the order of Unit, and float64's takes the room of two.
constexpr uint32_t kScalarTableWords = (1 + 2 * kPairs) * kSmThreads;

template <class Word>
struct Held {
  Word a, b[kPairs], c[kPairs];
};

struct IntegerUnit {
  using Word = uint32_t;
  static constexpr Unit kUnit = Unit::kInteger;

  // Every b is odd, so each product keeps any error of the one before.
  __device__ static uint32_t step(const Held<Word>& x, uint32_t random) {
    const uint32_t a = x.a ^ random;
    uint32_t chains[2] = {};
#pragma unroll
    for (uint32_t i = 0; i < kPairs; i++) {
      uint32_t product = a;
#pragma unroll
      for (uint32_t link = 0; link < 3; link++) product = opaque(result<kUnit>(product * x.b[i] + x.c[i]));
      uint32_t& chain = chains[i % 2];
      chain = (chain << 5 | chain >> 27) ^ product;
    }
    return chains[0] + chains[1];
  }
};

// A Word holds one T. kFraction marks its fraction's bits, and kFactor is -1/32.
template <Unit kWhich, class T, class Bits, Bits kFraction, Bits kFactor>
struct FloatUnit {
  using Word = Bits;
  static constexpr Unit kUnit = kWhich;

  __device__ static T fused(Word a, Word b, T sum) {
    if constexpr (std::is_same_v<T, float>) {
      return __fmaf_rn(bit_cast<T>(a), bit_cast<T>(b), sum);
    } else if constexpr (std::is_same_v<T, double>) {
      return __fma_rn(bit_cast<T>(a), bit_cast<T>(b), sum);
    } else {
      return __hfma2(bit_cast<T>(a), bit_cast<T>(b), sum);
    }
  }

  // A factor from -1/32 to -1/16 that fits in an instruction.
  __device__ static Word factor(uint32_t i) { return kFactor | (Word{i * kGolden} << (8 * sizeof(Word) - 32) & kFraction); }

  // The register file cannot feed three operands a clock and a checksum too. So results
  // form chains, and most factors are constants. No chain rounds an error away: it adds
  // one product to a larger value of the same sign and then takes seven off, so that its
  // digits only ever get finer. The first half of c starts the chains, and the second half
  // holds their multipliers. b[0] and b[2] are positive, and b[1] and b[3] negative.
  __device__ static uint32_t step(const Held<Word>& x, uint32_t random) {
    constexpr uint32_t kChains = kPairs / 2, kLinks = 8, kSets = 2;
    const Word varied = static_cast<Word>(random * uint64_t{0x100000001}) & kFraction;
    uint32_t checksum = 0;
#pragma unroll
    for (uint32_t set = 0; set < kSets; set++) {
      T sums[kChains];
#pragma unroll
      for (uint32_t i = 0; i < kLinks * kChains; i++) {
        const uint32_t link = i / kChains, chain = i % kChains;
        const Word b = link % 4 == 0 ? x.b[2 * set + link / 4] : factor(set * kLinks * kChains + i);
        sums[chain] = result<kUnit>(fused(x.c[kChains + chain] ^ varied, b, link == 0 ? bit_cast<T>(x.c[chain]) : sums[chain]));
      }
#pragma unroll
      for (const T sum : sums) checksum += word_sum(bit_cast<Word>(sum));
    }
    return checksum;
  }
};

using Float32Unit = FloatUnit<Unit::kFloat32, float, uint32_t, 0x007fffff, 0xbd000000>;
using Float64Unit = FloatUnit<Unit::kFloat64, double, uint64_t, 0x000fffffffffffff, 0xbfa0000000000000>;
using Float16Unit = FloatUnit<Unit::kFloat16, __half2, uint32_t, 0x03ff03ff, 0xa800a800>;
#if __CUDA_ARCH__ >= 800
using BFloat16Unit = FloatUnit<Unit::kBFloat16, __nv_bfloat162, uint32_t, 0x007f007f, 0xbd00bd00>;
#endif

// A float32 with another sign and fraction.
__device__ inline float varied(uint32_t bits, uint32_t random) { return bit_cast<float>(bits ^ (random & 0x807fffff)); }

// b has any exponent, and c one that float16 or int32 can hold.
struct ConversionUnit {
  using Word = uint32_t;
  static constexpr Unit kUnit = Unit::kConversion;

  __device__ static uint32_t step(const Held<Word>& x, uint32_t random) {
    uint32_t checksum = 0;
#pragma unroll
    for (uint32_t i = 0; i < kPairs; i++) {
      const float b = varied(x.b[i], random), c = varied(x.c[i], random);
      checksum = fold(checksum, bit_cast<uint32_t>(result<kUnit>(__floats2half2_rn(b, c))));
      checksum = fold(checksum, bit_cast<uint32_t>(result<kUnit>(__floats2bfloat162_rn(c, b))));
      checksum = fold(checksum, result<kUnit>(__float2int_rz(c)));
      checksum = fold(checksum, word_sum(result<kUnit>(__int2float_rn(static_cast<int32_t>(x.b[i] ^ random) >> i))));
      // Only a few, since most cards convert float64 slowly. A new fraction would lift the smallest subnormals.
      if (i % 8 == 0) {
        const uint64_t wide = bit_cast<uint64_t>(result<kUnit>(static_cast<double>(varied(x.b[i], random & 0x80000000))));
        checksum = fold(checksum, word_sum(wide));
        checksum = fold(checksum, word_sum(result<kUnit>(__double2float_rn(bit_cast<double>(wide ^ random)))));
      }
    }
    return checksum;
  }
};

// b has any exponent, and c a moderate one. No host knows these approximations' bits.
struct SpecialUnit {
  using Word = uint32_t;
  static constexpr Unit kUnit = Unit::kSpecial;

  __device__ static float of_any(uint32_t which, float x) {
    if (which == 0) return reciprocal_approx(x);
    if (which == 1) return log2_approx(fabsf(x));
    return which == 2 ? sqrt_approx(fabsf(x)) : rsqrt_approx(fabsf(x));
  }

  __device__ static float of_moderate(uint32_t which, float x) {
#if __CUDA_ARCH__ >= 750
    if (which == 0) return tanh_approx(x);
#endif
    if (which == 1) return sin_approx(x);
    return which == 2 ? cos_approx(x) : exp2_approx(x);
  }

  __device__ static uint32_t step(const Held<Word>& x, uint32_t random) {
    uint32_t checksum = 0;
#pragma unroll
    for (uint32_t i = 0; i < kPairs; i++) {
      checksum = fold(checksum, word_sum(result<kUnit>(of_any(i % 4, varied(x.b[i], random)))));
      checksum = fold(checksum, word_sum(result<kUnit>(of_moderate(i % 4, varied(x.c[i], random)))));
    }
    return checksum;
  }
};

struct ShuffleUnit {
  using Word = uint32_t;
  static constexpr Unit kUnit = Unit::kShuffle;

  __device__ static uint32_t step(const Held<Word>& x, uint32_t random) {
    uint32_t checksum = 0;
#pragma unroll
    for (uint32_t i = 0; i < kPairs; i++) {
      const uint32_t word = x.b[i] ^ random;
      const uint32_t got = i % 2 ? __shfl_xor_sync(kAllLanes, word, x.a % kWarp ^ i) : __shfl_sync(kAllLanes, word, x.c[i]);
      checksum = fold(checksum, result<kUnit>(got));
    }
    return checksum;
  }
};

// Each batch moves the operands on by a warp and a lane, so every lane meets them all.
template <class U>
__device__ inline uint32_t run_unit(const uint32_t* tables, Batch batch) {
  using Word = typename U::Word;
  constexpr uint32_t kTable = static_cast<uint32_t>(U::kUnit) + (U::kUnit > Unit::kFloat64);
  const uint32_t column = (threadIdx.x + (kWarp + 1) * batch.index) % kSmThreads;
  const Word* words = reinterpret_cast<const Word*>(tables + kTable * kScalarTableWords) + column;
  Held<Word> held;
  held.a = load(words);
#pragma unroll
  for (uint32_t i = 0; i < kPairs; i++) {
    held.b[i] = load(words + (2 * i + 1) * kSmThreads);
    held.c[i] = load(words + (2 * i + 2) * kSmThreads);
  }

  Digest digest;
  uint32_t random = batch.salt + threadIdx.x;
#pragma unroll 2
  for (uint32_t step = 0; step < batch.steps; step++) {
    random = next_random(random);
    digest.add(U::step(held, random));
  }
  return digest.value;
}

}  // namespace gpud
