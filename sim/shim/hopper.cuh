// The plain C++ twin of kernels/include/hopper.cuh. Copies and products are done as soon
// as they are asked for, so a missing fence or wait shows on hardware alone.
#pragma once

#include "ptx.cuh"
#include "tensor_map.h"
#include "wgmma.h"

#define PAIR_ENTRY(name, Args, bounds) CLUSTER_ENTRY(name, Args, bounds, 2)

namespace gpud {

inline uint32_t shared_address(const void* pointer) { return static_cast<const unsigned char*>(pointer) - sim::running.shared; }

inline uint32_t cluster_rank() { return sim::running.cluster_rank; }
inline void sync_cluster() { sim::sync_block(false); }

template <class T>
inline T* in_block(T* pointer, uint32_t rank) {
  return reinterpret_cast<T*>(sim::shared_of(rank) + shared_address(pointer));
}

inline bool elect_one() { return sim::lane() == 0; }
template <int> inline void shrink_registers() {}
template <int> inline void grow_registers() {}

struct Barrier {
  uint8_t parity, arrivals;
  int16_t pending;
  int32_t bytes;

  void update(int arrived, int more_bytes) {
    pending -= arrived;
    bytes += more_bytes;
    if (pending < 0) sim::trap();
    if (pending || bytes) return;
    parity ^= 1;
    pending = arrivals;
  }
};

inline void init_barrier(Barrier* barrier, uint8_t arrivals) { *barrier = {0, arrivals, arrivals, 0}; }
inline void publish_barriers() {}
inline void arrive(Barrier* barrier, uint32_t rank) { in_block(barrier, rank)->update(1, 0); }
inline void arrive_and_expect(Barrier* barrier, uint32_t bytes) { barrier->update(1, bytes); }

inline bool try_wait(Barrier* barrier, uint32_t parity) {
  if (barrier->parity == parity) sim::yield();
  return barrier->parity != parity;
}

inline void store_async(uint32_t* to, uint32_t word, Barrier* barrier, uint32_t rank) {
  *in_block(to, rank) = word;
  in_block(barrier, rank)->update(0, -4);
}

using TensorMap = sim::TensorMap;

inline void acquire_map(const TensorMap*) {}
inline void publish_shared() {}

// Calls f(pack in global memory, offset in shared memory) for each pack of a box, unless the copy is lost.
template <class F>
inline bool for_each_pack(const TensorMap* map, uint32_t column, uint32_t row, const void* shared, F f) {
  sim::access(&map->data, sizeof(map->data));
  if (shared_address(shared) % 128 || column + 64 > map->columns || row + map->box_rows > map->rows) sim::trap();
  if (sim::running.faulty_unit == Unit::kBulkCopy && sim::is_wrong(sim::kNoExponent)) return false;
  for (uint32_t i = 0; i < 8 * map->box_rows; i++) {
    unsigned char* pack = map->data + (row + i / 8) * map->row_bytes + 2 * column + i % 8 * 16;
    sim::access(pack, 16);
    f(pack, sim::swizzle(shared_address(shared) + 16 * i));
  }
  return true;
}

inline void load_box_into(uint32_t first_rank, uint32_t last_rank, void* to, const TensorMap* map, uint32_t column, uint32_t row,
                          Barrier* barrier) {
  for (uint32_t rank = first_rank; rank <= last_rank; rank++) {
    const auto copy = [&](const unsigned char* pack, uint32_t offset) { memcpy(sim::shared_of(rank) + offset, pack, 16); };
    if (for_each_pack(map, column, row, to, copy)) in_block(barrier, rank)->update(0, -128 * static_cast<int>(map->box_rows));
  }
}

inline void load_box(void* to, const TensorMap* map, uint32_t column, uint32_t row, Barrier* barrier) {
  load_box_into(cluster_rank(), cluster_rank(), to, map, column, row, barrier);
}

inline void multicast_box(void* to, const TensorMap* map, uint32_t column, uint32_t row, Barrier* barrier) {
  load_box_into(0, 1, to, map, column, row, barrier);
}

inline void store_box(const TensorMap* map, uint32_t column, uint32_t row, const void* from) {
  for_each_pack(map, column, row, from, [](unsigned char* pack, uint32_t offset) { memcpy(pack, sim::running.shared + offset, 16); });
}

inline void add_box(const TensorMap* map, uint32_t column, uint32_t row, const void* from) {
  for_each_pack(map, column, row, from, [](unsigned char* pack, uint32_t offset) {
    auto* sums = reinterpret_cast<__nv_bfloat16*>(pack);
    const auto* addends = reinterpret_cast<const __nv_bfloat16*>(sim::running.shared + offset);
    for (int i = 0; i < 8; i++) sums[i] = __nv_bfloat16(sums[i] + addends[i]);
  });
}

inline void wait_for_stored_boxes() {}

inline void store_matrices(void* row, const uint32_t (&pairs)[4]) {
  const uint64_t* rows = sim::sync_warp(~0u, reinterpret_cast<uintptr_t>(row));
  for (int i = 0; i < 4; i++) reinterpret_cast<uint32_t*>(rows[8 * i + sim::lane() / 4])[sim::lane() % 4] = pairs[i];
}

using Accumulator = uint32_t[128];

inline void pin(Accumulator&) {}
inline void begin_products() {}
inline void commit_products() {}
template <int> inline void wait_for_products() {}

using WgmmaFloat16 = sim::Wgmma<__half>;
using WgmmaBFloat16 = sim::Wgmma<__nv_bfloat16>;
using WgmmaTF32 = sim::Wgmma<sim::TF32>;
using WgmmaE4M3 = sim::Wgmma<sim::E4M3>;
using WgmmaE5M2 = sim::Wgmma<sim::E5M2>;
using WgmmaInt8 = sim::Wgmma<int8_t>;

}  // namespace gpud
