#pragma once

#include "window.cuh"

namespace gpud {

using Words = Pack<uint64_t>;

// Word i of a buffer holds start + i × step. With an odd step no two words are
// alike, so aliased addresses show. The complement of a pattern is a pattern too.
struct Pattern {
  uint64_t start, step;

  __device__ Words at(uint64_t pack) const {
    const uint64_t first = start + 2 * pack * step;
    return {{first, first + step}};
  }
};

}  // namespace gpud
