// 16-byte access to arrays of any length and alignment.
#pragma once

#include "numeric.cuh"

namespace gpud {

constexpr int kPackBytes = 16;

template <class T>
struct alignas(kPackBytes) Pack {
  static constexpr int kSize = kPackBytes / sizeof(T);
  T at[kSize];
};

// How many elements data lies past a 16-byte boundary.
template <class T>
__device__ inline uint32_t phase_of(const T* data) {
  return reinterpret_cast<uintptr_t>(data) % kPackBytes / sizeof(T);
}

// A Window shows an array as packs, the first of which starts `phase` elements
// before it. Packs wholly inside move in one instruction; those at the edges move
// element by element, and nothing outside is touched. Arrays that are walked
// together share one phase, and any that it does not align moves by elements.
template <class T, class Index = uint64_t>
class Window {
 public:
  using Element = std::remove_const_t<T>;
  using Packed = Pack<Element>;
  static constexpr int kSize = Packed::kSize;

  __device__ Window(T* data, Index count, uint32_t phase)
      : base_(data - phase), begin_(phase), end_(phase + count), aligned_(phase_of(base_) == 0) {}

  __device__ Index packs() const { return (end_ + kSize - 1) / kSize; }

  __device__ bool holds(Index element) const { return element >= begin_ && element < end_; }

  // Elements outside the array read as `fill`.
  __device__ Packed read(Index pack, Element fill) const {
    if (is_whole(pack, pack)) return load(address(pack));
    Packed value;
#pragma unroll
    for (int i = 0; i < kSize; i++) {
      const Index element = pack * kSize + i;
      value.at[i] = holds(element) ? load(base_ + element) : fill;
    }
    return value;
  }

  // Reads packs first, first + stride, ..., with all the loads in flight at once.
  template <int N>
  __device__ void read(Packed (&values)[N], Index first, uint32_t stride, Element fill) const {
    if (is_whole(first, first + (N - 1) * stride)) {
#pragma unroll
      for (int i = 0; i < N; i++) values[i] = load(address(first) + i * stride);
    } else {
#pragma unroll
      for (int i = 0; i < N; i++) values[i] = read(first + i * stride, fill);
    }
  }

  __device__ void write(Index pack, const Packed& value) const {
    if (is_whole(pack, pack)) return store(address(pack), value);
    if (pack >= packs()) return;
#pragma unroll
    for (int i = 0; i < kSize; i++) {
      const Index element = pack * kSize + i;
      if (holds(element)) store(base_ + element, value.at[i]);
    }
  }

 private:
  __device__ bool is_whole(Index first, Index last) const {
    return aligned_ && first * kSize >= begin_ && (last + 1) * kSize <= end_;
  }

  __device__ auto address(Index pack) const {
    return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Packed, Packed>*>(base_) + pack;
  }

  T* base_;
  Index begin_, end_;
  bool aligned_;
};

}  // namespace gpud
