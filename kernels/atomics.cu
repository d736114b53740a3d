// Many threads adding to a few cells, in global or in shared memory.
#include "kernel.cuh"
#include "numeric.cuh"

namespace gpud {

constexpr uint32_t kAtomicThreads = 128;
#if __CUDA_ARCH__ >= 700
constexpr bool kHasHalfAtomics = true;
#else
constexpr bool kHasHalfAtomics = false;
#endif

template <class T>
__device__ inline T plus(T a, T b) {
  return static_cast<T>(wrapping(static_cast<Wide<T>>(a)) + wrapping(static_cast<Wide<T>>(b)));
}

// Adds by compare-and-swap on the word that holds the cell. The sum is made in T
// and put back in its place, so nothing carries into a neighbour.
template <class T>
__device__ inline void add_by_swap(T* cell, T addend) {
  using Whole = std::conditional_t<sizeof(T) == 8, unsigned long long, uint32_t>;
  using Bits = typename Word<sizeof(T)>::type;
  const uint32_t offset = reinterpret_cast<uintptr_t>(cell) % sizeof(Whole), shift = 8 * offset;
  auto* word = reinterpret_cast<Whole*>(reinterpret_cast<char*>(cell) - offset);
  const Whole mask = Whole{static_cast<Bits>(~Bits{0})} << shift;

  // The first try guesses zero and learns the value, so every access is atomic.
  for (Whole seen = 0, expected;;) {
    expected = seen;
    const T sum = plus(bit_cast<T>(static_cast<Bits>(expected >> shift)), addend);
    seen = atomicCAS(word, expected, (expected & ~mask) | Whole{bit_cast<Bits>(sum)} << shift);
    if (seen == expected) return;
  }
}

// Adds with CUDA's own atomicAdd. The host asks for it only where the card has one.
template <class T>
__device__ inline void add_natively(T* cell, T addend) {
  if constexpr (std::is_same_v<T, int64_t>) {
    atomicAdd(reinterpret_cast<unsigned long long*>(cell), static_cast<unsigned long long>(addend));
  } else if constexpr (sizeof(T) >= 4 || (sizeof(T) == 2 && kHasHalfAtomics)) {
    atomicAdd(cell, addend);
  }
}

struct AtomicArgs {
  const void* addends;
  const uint32_t* targets;  // the cell that each addend goes to
  void* cells;              // one set in global memory, or one for each block if `shared`
  uint64_t count;
  uint32_t cell_count;  // together a whole number of 4-byte words
  uint32_t native, shared, unused;
};

template <class T>
__device__ inline void add_all(Block block, const AtomicArgs& args, T* cells) {
  const uint64_t stride = uint64_t{block.count} * kAtomicThreads;
  for (uint64_t i = uint64_t{block.index} * kAtomicThreads + threadIdx.x; i < args.count; i += stride) {
    T* cell = cells + load(args.targets + i);
    const T addend = load(static_cast<const T*>(args.addends) + i);
    args.native ? add_natively(cell, addend) : add_by_swap(cell, addend);
  }
}

template <class T>
__device__ inline void atomics(Block block, const AtomicArgs& args) {
  T* cells = static_cast<T*>(args.cells);
  if (!args.shared) return add_all(block, args, cells);

  cells += uint64_t{block.index} * args.cell_count;
  T* copy = dynamic_shared<T>();
  for (uint32_t i = threadIdx.x; i < args.cell_count; i += kAtomicThreads) copy[i] = load(cells + i);
  __syncthreads();
  add_all(block, args, copy);
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < args.cell_count; i += kAtomicThreads) store(cells + i, copy[i]);
}

KERNEL(atomics_int8, AtomicArgs, (kAtomicThreads), atomics<int8_t>)
KERNEL(atomics_uint8, AtomicArgs, (kAtomicThreads), atomics<uint8_t>)
KERNEL(atomics_int32, AtomicArgs, (kAtomicThreads), atomics<int32_t>)
KERNEL(atomics_int64, AtomicArgs, (kAtomicThreads), atomics<int64_t>)
KERNEL(atomics_float16, AtomicArgs, (kAtomicThreads), atomics<half>)
KERNEL(atomics_float32, AtomicArgs, (kAtomicThreads), atomics<float>)
KERNEL(atomics_float64, AtomicArgs, (kAtomicThreads), atomics<double>)

}  // namespace gpud
