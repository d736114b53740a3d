// KL divergence of two float32 arrays, in one launch.
#include "kldiv.cuh"
#include "reduce.cuh"
#include "window.cuh"

namespace gpud {

constexpr uint32_t kKLThreads = 256, kKLPacks = 4;

struct KLArgs {
  const float *p, *t;
  uint64_t count;
  double scale;  // from a sum in bits to the result
  double* out;  // the result, then a partial sum for each block
  uint32_t* ticket;
};

__device__ inline void kl_divergence(Block block, const KLArgs& args) {
  const Window<const float> p(args.p, args.count, phase_of(args.p)), t(args.t, args.count, phase_of(args.p));
  constexpr uint64_t kTile = kKLThreads * kKLPacks;

  // Only a tile's few terms are summed in float, so the error does not grow with the size.
  double total = 0;
  for (uint64_t first = block.index * kTile + threadIdx.x; first < p.packs(); first += block.count * kTile) {
    Pack<float> ps[kKLPacks], ts[kKLPacks];
    p.read(ps, first, kKLThreads, 1);
    t.read(ts, first, kKLThreads, 0);
    float part = 0;
#pragma unroll
    for (uint32_t k = 0; k < kKLPacks; k++) {
      const float *a = ps[k].at, *b = ts[k].at;
      part += (kl_term(a[0], b[0]) + kl_term(a[1], b[1])) + (kl_term(a[2], b[2]) + kl_term(a[3], b[3]));
    }
    total += part;
  }

  if (grid_reduce(total, Sum{}, block, args.out + 1, args.ticket)) store(args.out, total * args.scale);
}

KERNEL(kldiv, KLArgs, (kKLThreads), kl_divergence)

}  // namespace gpud
