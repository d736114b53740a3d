// Hopper's warpgroup products at full rate, in each type. Built for sm_90a alone.
#include "mixed.cuh"
#include "swizzle.cuh"

namespace gpud {

// A step multiplies whole rows: two slices with A from shared memory, and two with A
// from registers. While one warpgroup adds up its results, the other has the tensor cores.
//
// The operands are three sets of A and B. The first holds integers, the second sweeps
// the exponents in A, and the third in B. kVaried marks the bits of A that a salt may
// change without changing an exponent.
template <class Instruction, uint32_t kVaried>
struct WarpgroupProducts {
  static constexpr uint32_t kSets = 3, kSetRows = kARows + kBRows;

  __device__ static void sustain(Block block, const PerSmArgs& args) {
    unsigned char* shared = swizzle_aligned_shared();
#pragma unroll 10
    for (uint32_t i = threadIdx.x; i < kSets * kSetRows * kRowPacks; i += kSmThreads) {
      *reinterpret_cast<uint4*>(shared + swizzled(i / kRowPacks, i % kRowPacks)) = load(static_cast<const uint4*>(args.operands) + i);
    }
    publish_shared();
    __syncthreads();
    sustain_with_others<WarpgroupProducts>(block, args);
  }

  __device__ static void load_a(uint32_t (&registers)[4], const unsigned char* a, uint32_t slice, uint32_t& random) {
#pragma unroll
    for (uint32_t i = 0; i < 4; i++) {
      const uint32_t row = warp() % 4 * 16 + i % 2 * 8 + lane() / 4;
      random *= kGolden;
      registers[i] = reinterpret_cast<const uint32_t*>(a + swizzled(row, 2 * slice + i / 2))[lane() % 4] ^ (random & kVaried);
    }
  }

  __device__ static uint32_t run(Block, const PerSmArgs&, Batch batch) {
    const uint32_t set = batch.index == 0 ? 0 : 1 + (batch.index + warpgroup()) % 2;
    const unsigned char* a = swizzle_aligned_shared() + set * kSetRows * kRowBytes;
    const unsigned char* b = a + kARows * kRowBytes;
    uint32_t second[4], fourth[4], random = batch.salt * (2 * threadIdx.x + 1);
    load_a(second, a, 1, random);
    load_a(fourth, a, 3, random);

    Accumulator sums;
    pin(sums);
#pragma unroll 1
    for (uint32_t step = 0; step < batch.steps; step++) {
      begin_products();
      Instruction::multiply(sums, descriptor(a, 0), descriptor(b, 0), step > 0);
      Instruction::multiply(sums, second, descriptor(b, 1), true);
      Instruction::multiply(sums, descriptor(a, 2), descriptor(b, 2), true);
      Instruction::multiply(sums, fourth, descriptor(b, 3), true);
      commit_products();
    }
    return checksum_of_products(sums, batch);
  }
};

PER_SM_KERNEL(wgmma_float16, WarpgroupProducts<WgmmaFloat16, 0x83ff83ff>::sustain)
PER_SM_KERNEL(wgmma_bfloat16, WarpgroupProducts<WgmmaBFloat16, 0x807f807f>::sustain)
PER_SM_KERNEL(wgmma_tf32, WarpgroupProducts<WgmmaTF32, 0x807fe000>::sustain)
PER_SM_KERNEL(wgmma_int8, WarpgroupProducts<WgmmaInt8, 0xffffffff>::sustain)
// The lowest bit stays, since it could make the largest e4m3 a NaN.
PER_SM_KERNEL(wgmma_e4m3, WarpgroupProducts<WgmmaE4M3, 0x86868686>::sustain)
PER_SM_KERNEL(wgmma_e5m2, WarpgroupProducts<WgmmaE5M2, 0x83838383>::sustain)

}  // namespace gpud
