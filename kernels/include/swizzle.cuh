// Matrices in shared memory as wgmma and the copy engine want them: rows of 128 bytes,
// whose 16-byte packs trade places so that a column's packs lie in different banks.
#pragma once

#include <hopper.cuh>

#include "sustained.cuh"

namespace gpud {

constexpr uint32_t kWarpgroup = 4 * kWarp;
constexpr uint32_t kRowBytes = 128, kRowPacks = kRowBytes / 16;
// One wgmma takes a slice of each row, from this many rows of A and of B.
constexpr uint32_t kSliceBytes = 32, kSlices = kRowBytes / kSliceBytes, kARows = 64, kBRows = 256;

// The swizzle repeats after eight rows, and a matrix must start where it does.
constexpr uint32_t kSwizzleBytes = 8 * kRowBytes;

__device__ inline unsigned char* swizzle_aligned_shared() {
  unsigned char* start = dynamic_shared<unsigned char>();
  return start + (0u - shared_address(start)) % kSwizzleBytes;
}

__device__ inline uint32_t swizzled(uint32_t row, uint32_t pack) { return row * kRowBytes + (pack ^ row % 8) * 16; }

// Tells wgmma where one slice of a matrix is.
__device__ inline uint64_t descriptor(const unsigned char* matrix, uint32_t slice) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62, kStrides = uint64_t{kSwizzleBytes / 16} << 32 | 1 << 16;
  return kSwizzle128 | kStrides | ((shared_address(matrix) & 0x3ffff) / 16 + slice * kSliceBytes / 16);
}

// The warpgroup's number, in a form that the compiler knows to be the same in all lanes.
__device__ inline uint32_t warpgroup() { return __shfl_sync(kAllLanes, threadIdx.x / kWarpgroup, 0); }

// Waits for the products, and adds up this thread's sums as integers.
__device__ inline uint32_t checksum_of_products(Accumulator& sums, Batch batch) {
  wait_for_products<0>();
  pin(sums);
  const uint32_t weight = place_weight(batch);
  uint32_t checksums[4] = {};
#pragma unroll
  for (uint32_t i = 0; i < 128; i++) checksums[i / 32] = checksums[i / 32] * weight + sums[i];
  return ((checksums[0] * weight + checksums[1]) * weight + checksums[2]) * weight + checksums[3];
}

}  // namespace gpud
