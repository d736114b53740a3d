// Work on all scalar units and on memory at once, which tensor kernels can also do
// between their own batches. Some faults show only while other units are busy.
#pragma once

#include "scalar.cuh"

namespace gpud {

// Each warp takes another unit, and the next one in its next batch. The units that the
// host can check on every card come first.
__device__ inline uint32_t run_some_unit(const uint32_t* tables, Batch batch) {
  switch ((warp() + batch.index) % kSmWarps) {
    case 0: return run_unit<IntegerUnit>(tables, batch);
    case 1: return run_unit<Float32Unit>(tables, batch);
    case 2:
      // Fewer, or a card with slow float64 would do little else.
      batch.steps = (batch.steps + 7) / 8;
      return run_unit<Float64Unit>(tables, batch);
    case 3: return run_unit<Float16Unit>(tables, batch);
    case 4:
      batch.steps = (batch.steps + 3) / 4;
      return run_unit<ConversionUnit>(tables, batch);
    case 5: return run_unit<ShuffleUnit>(tables, batch);
    case 6:
      batch.steps = (batch.steps + 3) / 4;
      return run_unit<SpecialUnit>(tables, batch);
    default:
#if __CUDA_ARCH__ >= 800
      return run_unit<BFloat16Unit>(tables, batch);
#else
      return run_unit<Float32Unit>(tables, batch);
#endif
  }
}

// Reads one tile of the memory, and counts the packs that do not hold the pattern.
// The blocks' tiles lie side by side and move on with each batch.
__device__ inline uint32_t count_bad_packs(Block block, const PerSmArgs& args, Batch batch) {
  constexpr uint32_t kInFlight = 16, kTile = kInFlight * kSmThreads;
  const uint32_t tiles = args.memory.packs / kTile;
  const uint64_t first = uint64_t{((args.salt + batch.index) * block.count + block.index) % tiles} * kTile + threadIdx.x;
  Words got[kInFlight];
#pragma unroll
  for (uint32_t k = 0; k < kInFlight; k++) got[k] = load(args.memory.data + first + k * kSmThreads);
  uint32_t bad = 0;
#pragma unroll
  for (uint32_t k = 0; k < kInFlight; k++) {
    const Words want = args.memory.pattern.at(first + k * kSmThreads);
    bad += got[k].at[0] != want.at[0] || got[k].at[1] != want.at[1];
  }
  return bad;
}

// Work::run does one batch of tensor work. Whatever else the launch was given follows it.
template <class Work>
__device__ inline void sustain_with_others(Block block, const PerSmArgs& args) {
  constexpr uint32_t kScalarSteps = 8;
  Checksums checksums;
  for_each_batch(args, [&](Batch batch) {
    uint32_t checksum = Work::run(block, args, batch);
    if (args.memory.data) checksums.add_faults(count_bad_packs(block, args, batch));
    if (args.scalar_operands && batch.index > 0) {
      checksum += run_some_unit(args.scalar_operands, {batch.index, kScalarSteps, batch.salt});
    }
    checksums.add(batch, checksum);
  });
  checksums.finish(block, args);
}

}  // namespace gpud
