// The simulator's hottest loop, built for the widest vectors that the CPU has.
#include "../shim/wgmma.h"

namespace sim {

#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void multiply_row(float* __restrict products, const double* a, const float* b, int depth) {
  constexpr int kColumns = 256, kAtOnce = 32;
  for (int first = 0; first < kColumns; first += kAtOnce) {
    double sums[kAtOnce] = {};
    for (int k = 0; k < depth; k++) {
#pragma GCC unroll 32
      for (int i = 0; i < kAtOnce; i++) sums[i] += a[k] * b[k * kColumns + first + i];
    }
    for (int i = 0; i < kAtOnce; i++) products[first + i] = sums[i];
  }
}

}  // namespace sim
