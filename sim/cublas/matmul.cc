// Which products the library offers, and their launch.
#include <algorithm>

#include "cublas.h"

using namespace sim;

namespace {

struct Algorithm {
  uint64_t mark, workspace_bytes, unused[6];
};

struct HeuristicResult {
  Algorithm algorithm;
  size_t workspace_bytes;
  Status state;
  float waves;
  int reserved[4];
};

constexpr uint64_t kChosen = 0x600da190;

struct Offer {
  Type a, b, d;
  Compute compute;
  int min_arch;
};

// Only those whose result has the accumulator's type.
constexpr Offer kOffers[] = {
    {kF64, kF64, kF64, kComputeF64, 0},    {kF32, kF32, kF32, kComputeF32, 0},    {kF32, kF32, kF32, kComputeTF32, 0},
    {kF16, kF16, kF32, kComputeF32, 0},    {kBF16, kBF16, kF32, kComputeF32, 80}, {kI8, kI8, kI32, kComputeI32, 61},
    {kE4M3, kE4M3, kF32, kComputeF32, 89}, {kE4M3, kE5M2, kF32, kComputeF32, 89}, {kE5M2, kE4M3, kF32, kComputeF32, 89},
};

Status validate(const Handle* handle, const Operation* op, const Layout* a, const Layout* b, const Layout* c, const Layout* d) {
  if (!are_live(handle) || handle->gpu != simCurrentGpu()) return kNotInitialized;
  if (!are_live(op, a, b, c, d)) return kInvalidValue;
  const auto shape = [](const Layout* m, bool transposed) {
    return transposed ? std::pair(m->columns, m->rows) : std::pair(m->rows, m->columns);
  };
  const auto [rows, a_depth] = shape(a, op->transpose_a);
  const auto [b_depth, columns] = shape(b, op->transpose_b);
  if (a_depth != b_depth || shape(d, false) != std::pair(rows, columns) || shape(c, false) != shape(d, false)) return kInvalidValue;
  if (op->scale != d->type || c->type != d->type || c->stride != d->stride) return kNotSupported;

  // One-byte operands must have A transposed and B not, and columns of whole 16-byte packs.
  if (size_of(a->type) == 1 && (!op->transpose_a || op->transpose_b || a->stride % 16 || b->stride % 16 || d->stride % 4)) {
    return kNotSupported;
  }
  const int64_t arch = scenario()->gpus.at(handle->gpu).number("arch");
  const auto matches = [&](const Offer& o) {
    return o.a == a->type && o.b == b->type && o.d == d->type && o.compute == op->compute && o.min_arch <= arch;
  };
  return std::any_of(std::begin(kOffers), std::end(kOffers), matches) ? kOk : kNotSupported;
}

}  // namespace

EXPORT int cublasLtMatmulAlgoGetHeuristic(Handle* handle, Operation* operation, Layout* a, Layout* b, Layout* c, Layout* d,
                                          Preference* preference, int wanted, HeuristicResult* results, int* found) {
  return library_call(__func__, [&](const Staged&) {
    *found = 0;
    if (!are_live(preference) || wanted < 1) return kInvalidValue;
    if (const Status status = validate(handle, operation, a, b, c, d)) return status;
    results[0] = {{kChosen, preference->workspace_bytes, {}}, preference->workspace_bytes, kOk, 1, {}};
    *found = 1;
    return kOk;
  });
}

EXPORT int cublasLtMatmul(Handle* handle, Operation* operation, const void* alpha, const void* a, Layout* a_layout,
                          const void* b, Layout* b_layout, const void* beta, const void* c, Layout* c_layout, void* d,
                          Layout* d_layout, const Algorithm* algorithm, void* workspace, size_t workspace_bytes, void* stream) {
  return library_call(__func__, [&](const Staged& staged) {
    if (const Status status = validate(handle, operation, a_layout, b_layout, c_layout, d_layout)) return status;
    if (!alpha || !beta || stream) return kInvalidValue;
    if (!algorithm || algorithm->mark != kChosen || workspace_bytes < algorithm->workspace_bytes) return kInvalidValue;

    const uint64_t depth = operation->transpose_a ? a_layout->rows : a_layout->columns;
    const LibraryKernel kernel = {
        {{a, a_layout->bytes()}, {b, b_layout->bytes()}, {c, c_layout->bytes()}, {d, d_layout->bytes()}, {workspace, workspace_bytes}},
        2.0 * d_layout->rows * d_layout->columns * depth,
        [&] {
          std::fill_n(static_cast<char*>(workspace), std::min<size_t>(workspace_bytes, 4096), 0x77);
          multiply(*operation, alpha, a, *a_layout, b, *b_layout, beta, c, d, *d_layout);
          if (staged.corrupt) spoil(d, *d_layout);
        },
    };
    // The heuristic takes every address to be this well aligned.
    for (const auto& [address, size] : kernel.buffers) {
      if (reinterpret_cast<uintptr_t>(address) % 256) return kNotSupported;
    }
    return simLaunchLibraryKernel(kernel) ? kExecutionFailed : kOk;
  });
}
