// The state behind the simulated libcublasLt. The numbers are those of NVIDIA's headers.
#pragma once

#include <mutex>
#include <set>

#include "../cuda/library.h"

namespace sim {

enum Status : int { kOk = 0, kNotInitialized = 1, kInvalidValue = 7, kExecutionFailed = 13, kNotSupported = 15 };
enum Type : int { kF32 = 0, kF64 = 1, kF16 = 2, kI8 = 3, kI32 = 10, kBF16 = 14, kE4M3 = 28, kE5M2 = 29 };
enum Compute : int { kComputeF32 = 68, kComputeF64 = 70, kComputeI32 = 72, kComputeTF32 = 77 };

// Zero for what is no type.
inline size_t size_of(Type type) {
  switch (type) {
    case kF64: return 8;
    case kF32: case kI32: return 4;
    case kF16: case kBF16: return 2;
    case kI8: case kE4M3: case kE5M2: return 1;
  }
  return 0;
}

struct Handle {
  int gpu;
};

struct Operation {
  Compute compute;
  Type scale;
  bool transpose_a = false, transpose_b = false;
};

// Column by column, each `stride` elements after the last.
struct Layout {
  Type type;
  uint64_t rows, columns, stride;

  size_t bytes() const { return ((columns - 1) * stride + rows) * size_of(type); }
};

struct Preference {
  uint64_t workspace_bytes = 0;
};

// Held by every call, though not while the scenario makes it wait.
inline std::mutex library_mutex;

// The objects of a kind that have been created and not yet destroyed.
template <class T>
inline std::set<const T*> live;

template <class... T>
bool are_live(const T*... objects) {
  return (live<T>.count(objects) && ...);
}

// The frame of every call.
template <class Body>
int library_call(const char* call, Body body) {
  const Staged staged = stage(call, simCurrentGpu());
  if (staged.code) return *staged.code;
  const std::lock_guard lock(library_mutex);
  return body(staged);
}

// Leaves alpha × op(A) × op(B) + beta × C in D, which has C's layout.
void multiply(const Operation& operation, const void* alpha, const void* a, const Layout& a_layout, const void* b,
              const Layout& b_layout, const void* beta, const void* c, void* d, const Layout& d_layout);

// Adds one to an element: the same each time, as a bad multiplier would.
void spoil(void* d, const Layout& layout);

}  // namespace sim
