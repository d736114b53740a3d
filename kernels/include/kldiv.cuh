#pragma once

#include "numeric.cuh"

namespace gpud {

// One term of a KL divergence, in bits. A zero target adds nothing, whatever p is.
__device__ inline float kl_term(float p, float t) { return t == 0 ? 0 : t * (__log2f(t) - __log2f(p)); }

}  // namespace gpud
