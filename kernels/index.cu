// The integer work with which jobs find their data. When it goes wrong, a job fails with
// what looks like a bug of its own. Here every index is added to the checksum as it was
// computed, and is masked before it is used, so that a wrong one is no illegal access.
#include "sustained.cuh"

namespace gpud {

constexpr uint32_t kElements = 4096, kEach = kElements / kSmThreads;

struct IndexOperands {
  uint64_t permutation[kElements];
  uint32_t values[kElements];
  float scores[kElements];
  // Of every length and both signs. Adding 0 to 15 makes no divisor 0 or -1.
  int64_t dividends[kElements / 4], divisors[kElements / 4];
  uint64_t seed;
};

__device__ inline uint32_t in_range(uint64_t index) { return index % kElements; }

// Step::run(block, args, operands, random) does one step. All threads get the same random.
template <class Step>
struct IndexWork {
  __device__ static uint32_t run(Block block, const PerSmArgs& args, Batch batch) {
    Digest digest;
    const auto& in = *static_cast<const IndexOperands*>(args.operands);
    uint32_t random = load(&in.seed) + batch.salt;
#pragma unroll 1
    for (uint32_t step = 0; step < batch.steps; step++) {
      random = next_random(random);
      Step::run(block, args, in, random, digest);
    }
    return digest.value;
  }
};

// Looks rows of a table up by 64-bit indices, as an embedding does.
struct Gather {
  __device__ static void run(Block, const PerSmArgs&, const IndexOperands& in, uint32_t random, Digest& digest) {
    const uint64_t stride = random | 1;
#pragma unroll
    for (uint32_t k = 0; k < kEach; k++) {
      const uint64_t row = load(in.permutation + in_range(k * kSmThreads + threadIdx.x / 4 + (random >> 20)));
      const uint64_t index = result<Unit::kInteger>(row * stride + threadIdx.x % 4);
      digest.add(index);
      digest.add(load(in.values + in_range(index)));
    }
  }
};

// Writes every element to its place in a permutation, and reads them back in order. Odd
// places are in shared memory, so that the address itself must say which memory it means.
struct Scatter {
  __device__ static void run(Block block, const PerSmArgs& args, const IndexOperands& in, uint32_t random, Digest& digest) {
    const auto place = [&](uint32_t i) { return (i % 2 ? dynamic_shared<uint32_t>() : args.scratch_of<uint32_t>(block)) + i; };
#pragma unroll
    for (uint32_t i = threadIdx.x, k = 0; k < kEach; k++, i += kSmThreads) {
      const uint64_t index = result<Unit::kInteger>(load(in.permutation + i) * (random | 1) + (random >> 20));
      digest.add(index);
      *place(in_range(index)) = load(in.values + i) + random;
    }
    __syncthreads();
#pragma unroll
    for (uint32_t k = 0; k < kEach; k++) digest.add(*place(k * kSmThreads + threadIdx.x));
    __syncthreads();
  }
};

// What turns a flat index into coordinates. No instruction divides, so each is a long routine.
struct Division {
  __device__ static void run(Block, const PerSmArgs&, const IndexOperands& in, uint32_t random, Digest& digest) {
#pragma unroll 1
    for (uint32_t k = 0; k < kEach / 4; k++) {
      const uint32_t i = k * kSmThreads + threadIdx.x;
      const int64_t n = load(in.dividends + i) ^ (random >> 8);
      const int64_t d = load(in.divisors + (i + (random >> 22)) % (kElements / 4)) + (random >> 28);
      const uint64_t wide_n = n, wide_d = d;
      const uint32_t narrow_n = n, narrow_d = d | 1;
      digest.add(result<Unit::kInteger, uint64_t>(n / d));
      digest.add(result<Unit::kInteger, uint64_t>(n % d));
      digest.add(result<Unit::kInteger>(wide_n / wide_d));
      digest.add(result<Unit::kInteger>(wide_n % wide_d));
      digest.add(result<Unit::kInteger>(narrow_n / narrow_d));
      digest.add(result<Unit::kInteger>(narrow_n % narrow_d));
    }
  }
};

// Routes tokens as a mixture of experts does. Each thread is a token and picks its best
// experts. Each expert then gives out slots to a warp's tokens in order, until it is full.
struct Routing {
  static constexpr uint32_t kExperts = 16, kChoices = 4, kCapacity = 9;

  __device__ static void run(Block, const PerSmArgs&, const IndexOperands& in, uint32_t random, Digest& digest) {
    float scores[kExperts];
#pragma unroll
    for (uint32_t e = 0; e < kExperts; e++) scores[e] = load(in.scores + in_range(e * (random >> 20 | 1) + kExperts * threadIdx.x));

    uint32_t chosen = 0;
#pragma unroll 1
    for (uint32_t choice = 0; choice < kChoices; choice++) {
      uint32_t best = 0;
      float best_score = lowest<float>();
#pragma unroll
      for (uint32_t e = 0; e < kExperts; e++) {
        if ((chosen >> e & 1) || !(scores[e] > best_score)) continue;
        best = e;
        best_score = scores[e];
      }
      best = result<Unit::kInteger>(best);
      digest.add(best);
      chosen |= 1u << best % kExperts;
    }

    uint32_t admitted = 0;
#pragma unroll
    for (uint32_t e = 0; e < kExperts; e++) {
      const bool wants = chosen >> e & 1;
      const uint32_t slot = result<Unit::kInteger>(__popc(__ballot_sync(kAllLanes, wants) & ((1u << lane()) - 1)));
      digest.add(slot);
      if (wants && slot < kCapacity) admitted |= 1u << e;
    }
    digest.add(__syncthreads_count(admitted != chosen));

    // Each token then combines what its experts give.
    admitted = opaque(admitted);
    uint32_t outputs[kExperts] = {};
#pragma unroll
    for (uint32_t e = 0; e < kExperts; e++) {
      if (admitted & 1u << e) outputs[e] = load(in.values + e * kSmThreads + threadIdx.x);
    }
#pragma unroll
    for (const uint32_t output : outputs) digest.add(output);
  }
};

PER_SM_KERNEL(index_gather, sustain<IndexWork<Gather>>)
PER_SM_KERNEL(index_scatter, sustain<IndexWork<Scatter>>)
PER_SM_KERNEL(index_division, sustain<IndexWork<Division>>)
PER_SM_KERNEL(index_routing, sustain<IndexWork<Routing>>)

}  // namespace gpud
