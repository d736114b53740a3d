// wgmma, m64n256. Each warp computes its own 16 rows, in its first lane. Every type
// accumulates in full float32 here, though on a GPU FP8 keeps fewer bits.
#pragma once

#include <map>

#include "builtins.h"

namespace sim {

// The 128-byte swizzle, on an offset in shared memory.
inline uint32_t swizzle(uint32_t offset) { return offset ^ (offset >> 3 & 0x70); }

struct TF32 {
  uint32_t bits;

  operator float() const {
    const uint32_t kept = bits & 0xffffe000;
    return from_bytes<float>(&kept);
  }
};

// Multiplies a row of A by 256 columns of B. In double no product is subnormal, which would be slow.
void multiply_row(float* products, const double* a, const float* b, int depth);

template <class Element>
class Wgmma {
 public:
  static void multiply(uint32_t (&d)[128], uint64_t a, uint64_t b, bool add) {
    uint32_t registers[4];
    for (int i = 0; i < 4; i++) {
      const uint32_t row = running.rank / 32 % 4 * 16 + i % 2 * 8 + lane() / 4;
      registers[i] = from_bytes<uint32_t>(pack_of(a, row, i / 2) + lane() % 4 * 4);
    }
    multiply(d, registers, b, add);
  }

  static void multiply(uint32_t (&d)[128], const uint32_t (&a)[4], uint64_t b, bool add) {
    const Lane own = {d, a};
    const uint64_t* lanes = sync_warp(~0u, reinterpret_cast<uintptr_t>(&own));
    if (lane() == 0) multiply_warp(reinterpret_cast<const Lane* const*>(lanes), b, add);
    __syncwarp();
  }

 private:
  using Sum = std::conditional_t<std::is_integral_v<Element>, int32_t, float>;
  static constexpr int kDepth = 32 / sizeof(Element), kColumns = 256;

  struct Lane {
    uint32_t* d;
    const uint32_t* a;
  };

  // One of the two packs of a row's slice.
  static const unsigned char* pack_of(uint64_t descriptor, uint32_t row, uint32_t half) {
    if (descriptor >> 62 != 1) trap();
    const uint32_t start = (descriptor & 0x3fff) * 16, stride = (descriptor >> 32 & 0x3fff) * 16;
    return running.shared + swizzle(start + row / 8 * stride + row % 8 * 128 + 16 * half);
  }

  // Every warp of every block meets the same B at the same place, so its values are kept.
  static const auto& values_of_b(uint64_t descriptor) {
    struct Slice {
      Element elements[kColumns][kDepth];
      float values[kDepth][kColumns];
    };
    static std::map<uint64_t, Slice> kept;
    Slice& slice = kept[descriptor];
    for (int column = 0; column < kColumns; column++) {
      Element elements[kDepth];
      for (int half = 0; half < 2; half++) memcpy(elements + half * kDepth / 2, pack_of(descriptor, column, half), 16);
      if (!memcmp(elements, slice.elements[column], sizeof(elements))) continue;
      memcpy(slice.elements[column], elements, sizeof(elements));
      for (int k = 0; k < kDepth; k++) slice.values[k][column] = elements[k];
    }
    return slice.values;
  }

  static void multiply_warp(const Lane* const* lanes, uint64_t descriptor, bool add) {
    const auto& b = values_of_b(descriptor);
    for (int row = 0; row < 16; row++) {
      const Lane* const* four = lanes + row % 8 * 4;
      double a[kDepth];
      for (int k = 0; k < kDepth; k++) {
        const int byte = k * sizeof(Element);
        a[k] = from_bytes<Element>(reinterpret_cast<const char*>(four[byte % 16 / 4]->a + row / 8 + byte / 16 * 2) + byte % 4);
      }
      float products[kColumns];
      multiply_row(products, a, b[0], kDepth);
      for (int member = 0; member < 4; member++) {
        Sum* sums = reinterpret_cast<Sum*>(four[member]->d) + row / 8 * 2;
        for (int i = 0; i < kColumns / 4; i++) {
          Sum& sum = sums[i / 2 * 4 + i % 2];
          sum = (add ? sum : 0) + static_cast<Sum>(products[i / 2 * 8 + 2 * member + i % 2]);
        }
      }
    }
    for (int i = 0; i < 32; i++) tensor_results(reinterpret_cast<Sum*>(lanes[i]->d), 128);
  }
};

}  // namespace sim
