// The instructions of sm_90a, which only nvcc can compile. sim/shim/hopper.cuh is the
// plain C++ twin. A pointer into shared memory is one into this block's.
#pragma once

#include <ptx.cuh>

// Like ENTRY, for a kernel whose blocks run in clusters of two.
#define PAIR_ENTRY(name, Args, bounds) \
  extern "C" __global__ void __cluster_dims__(2, 1, 1) __launch_bounds__ bounds name(const Placement placement, const Args args)

namespace gpud {

__device__ inline uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Clusters.

__device__ inline uint32_t cluster_rank() {
  uint32_t rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

// The same place in the shared memory of the cluster's block with this rank.
__device__ inline uint32_t cluster_address(const void* pointer, uint32_t rank) {
  uint32_t address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
  return address;
}

// True in one lane of the warp.
__device__ inline bool elect_one() {
  uint32_t elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

// A warpgroup gives registers up, or takes those that another gave up.
template <int kCount>
__device__ inline void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
}

template <int kCount>
__device__ inline void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
}

// Barriers in shared memory. A phase ends once all arrivals and all expected bytes are in.

struct Barrier {
  uint64_t state;
};

__device__ inline void init_barrier(Barrier* barrier, uint32_t arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}

// Shows new barriers to the rest of the cluster, at its next sync_cluster.
__device__ inline void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

__device__ inline void arrive(Barrier* barrier, uint32_t rank) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(cluster_address(barrier, rank)) : "memory");
}

__device__ inline void arrive_and_expect(Barrier* barrier, uint32_t bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes) : "memory");
}

// Waits a short while for the phase with this parity to end, and reports whether it has.
__device__ inline bool try_wait(Barrier* barrier, uint32_t parity) {
  uint32_t ended;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(ended)
               : "r"(shared_address(barrier)), "r"(parity)
               : "memory");
  return ended;
}

// Writes a word to another block, and counts its four bytes on that block's barrier.
__device__ inline void store_async(uint32_t* to, uint32_t word, Barrier* barrier, uint32_t rank) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(cluster_address(to, rank)),
               "r"(word), "r"(cluster_address(barrier, rank))
               : "memory");
}

// Bulk tensor copies. Each moves one box of a matrix, whose corner is (column, row).

// What cuTensorMapEncodeTiled writes.
struct alignas(128) TensorMap {
  unsigned char opaque[128];
};

// Makes the copy engine read a map again, since the host has written it.
__device__ inline void acquire_map(const TensorMap* map) {
  asm volatile("fence.proxy.tensormap::generic.acquire.sys [%0], 128;" ::"l"(map) : "memory");
}

// Shows this thread's writes to shared memory to the tensor cores and the copy engine.
__device__ inline void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ inline void load_box(void* to, const TensorMap* map, uint32_t column, uint32_t row, Barrier* barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
                   shared_address(to)),
               "l"(map), "r"(column), "r"(row), "r"(shared_address(barrier))
               : "memory");
}

// The box goes to both blocks of the pair, and counts on the barrier of each.
__device__ inline void multicast_box(void* to, const TensorMap* map, uint32_t column, uint32_t row, Barrier* barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::
          "r"(shared_address(to)),
      "l"(map), "r"(column), "r"(row), "r"(shared_address(barrier)), "h"(uint16_t{3})
      : "memory");
}

__device__ inline void store_box(const TensorMap* map, uint32_t column, uint32_t row, const void* from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(map), "r"(column), "r"(row),
               "r"(shared_address(from))
               : "memory");
}

__device__ inline void add_box(const TensorMap* map, uint32_t column, uint32_t row, const void* from) {
  asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {%1, %2}], [%3];" ::"l"(map), "r"(column),
               "r"(row), "r"(shared_address(from))
               : "memory");
}

// Waits until the boxes that this thread stored or added are in global memory.
__device__ inline void wait_for_stored_boxes() { asm volatile("cp.async.bulk.commit_group;\ncp.async.bulk.wait_group 0;" ::: "memory"); }

// Stores four 8×8 matrices of 16-bit elements. Lane i gives the address of row i % 8 of matrix i / 8.
__device__ inline void store_matrices(void* row, const uint32_t (&pairs)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(shared_address(row)), "r"(pairs[0]),
               "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

// wgmma. Four warps multiply 64 rows of A by 256 rows of B, 32 bytes of each row at a time.

// One thread's share of the 64×256 sums, as bits.
using Accumulator = uint32_t[128];

// Keeps the compiler from moving reads or writes of the sums across this point.
__device__ inline void pin(Accumulator& d) {
#pragma unroll
  for (uint32_t& sum : d) asm volatile("" : "+r"(sum)::"memory");
}

__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until at most so many committed groups are still running.
template <int kRunning>
__device__ inline void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kRunning) : "memory");
}

#define SUMS \
  "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, " \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127}"
#define SUMS_4(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_128 SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48), SUMS_16(64), SUMS_16(80), SUMS_16(96), SUMS_16(112)

// multiply sets d to a × bᵀ, or adds that. b is a descriptor, and a one too or four registers.
// The types differ in which scale and transpose operands they take.
#define WGMMA(Name, types, scales, transpose)                                                                   \
  struct Name {                                                                                                 \
    __device__ static void multiply(Accumulator& d, uint64_t a, uint64_t b, bool add) {                         \
      asm volatile("{ .reg .pred p; setp.ne.b32 p, %130, 0; wgmma.mma_async.sync.aligned.m64n256" types " " SUMS \
                   ", %128, %129, p" scales transpose transpose "; }"                                           \
                   : SUMS_128                                                                                   \
                   : "l"(a), "l"(b), "r"(uint32_t{add}));                                                       \
    }                                                                                                           \
    __device__ static void multiply(Accumulator& d, const uint32_t (&a)[4], uint64_t b, bool add) {             \
      asm volatile("{ .reg .pred p; setp.ne.b32 p, %133, 0; wgmma.mma_async.sync.aligned.m64n256" types " " SUMS \
                   ", {%128, %129, %130, %131}, %132, p" scales transpose "; }"                                 \
                   : SUMS_128                                                                                   \
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(uint32_t{add}));                   \
    }                                                                                                           \
  };

WGMMA(WgmmaFloat16, "k16.f32.f16.f16", ", 1, 1", ", 0")
WGMMA(WgmmaBFloat16, "k16.f32.bf16.bf16", ", 1, 1", ", 0")
WGMMA(WgmmaTF32, "k8.f32.tf32.tf32", ", 1, 1", "")
WGMMA(WgmmaE4M3, "k32.f32.e4m3.e4m3", ", 1, 1", "")
WGMMA(WgmmaE5M2, "k32.f32.e5m2.e5m2", ", 1, 1", "")
WGMMA(WgmmaInt8, "k32.s32.s8.s8", "", "")

#undef WGMMA
#undef SUMS_128
#undef SUMS_16
#undef SUMS_4
#undef SUMS

}  // namespace gpud
