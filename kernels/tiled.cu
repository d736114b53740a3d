// A tiled bfloat16 product, built as a library builds one for Hopper. Built for sm_90a alone.
//
// Blocks run in pairs. In each, one producer thread fills a ring of stages through the
// copy engine: its own rows of A, and half of B, which it multicasts to both blocks. Two
// consumer warpgroups multiply each stage and hand it back. A batch is one 128×256 tile.
// It goes to global memory by a bulk store and again by a reducing one, and is read back.
// All blocks compute the same tiles, so that they can be compared.
#include "swizzle.cuh"

namespace gpud {

constexpr uint32_t kConsumers = kSmThreads / kWarpgroup, kTiledThreads = kSmThreads + kWarpgroup;
constexpr uint32_t kTileRows = kConsumers * kARows, kTileColumns = kBRows;
// A box is one row of bytes wide. Each warp stores its own rows of the tile.
constexpr uint32_t kBoxColumns = kRowBytes / sizeof(bfloat16), kWarpRows = kTileRows / kSmWarps;
constexpr uint32_t kStages = 3;

// `in` maps the rows of A and then those of B, in boxes of kTileRows. A column of
// boxes holds integers for each step of the first batch, and eight more hold values of every exponent.
// `out` maps the scratch memory, which has one tile for each block.
struct TiledMaps {
  TensorMap in, out;
};

struct Stage {
  unsigned char a[kTileRows * kRowBytes], b[kBRows * kRowBytes];
};

struct TiledShared {
  Stage stages[kStages];
  unsigned char boxes[kSmWarps][kTileColumns / kBoxColumns][kWarpRows * kRowBytes];
  Barrier full[kStages], empty[kStages], greeted;
  uint32_t greeting[kWarp];
};

// Gives up after about a second, so that a lost copy fails the check and hangs nothing.
// A long gap counts for little, since the GPU may have been running another process.
__device__ inline bool wait_for(Barrier* barrier, uint32_t parity) {
  constexpr int64_t kMostCycles = int64_t{1} << 31, kLongestGap = 1 << 20;
  if (try_wait(barrier, parity)) return true;
  for (int64_t waited = 0, last = clock64(); waited < kMostCycles;) {
    if (try_wait(barrier, parity)) return true;
    const int64_t now = clock64();
    waited += min(now - last, kLongestGap);
    last = now;
  }
  return false;
}

// A place in the ring of stages.
struct Cursor {
  uint32_t stage = 0, parity = 0;

  __device__ void advance() {
    if (++stage < kStages) return;
    stage = 0;
    parity ^= 1;
  }
};

__device__ inline void produce(const PerSmArgs& args, TiledShared& shared) {
  const TensorMap* in = &static_cast<const TiledMaps*>(args.operands)->in;
  const uint32_t rank = cluster_rank();
  acquire_map(in);
  Cursor at;
  bool lost = false;
  for_each_batch(args, [&](Batch batch) {
    uint32_t random = batch.salt;
    for (uint32_t step = 0; step < batch.steps && !lost; step++, at.advance()) {
      // A new barrier counts as having ended the phase before its first.
      lost = !wait_for(&shared.empty[at.stage], at.parity ^ 1);
      if (lost) return;
      random = next_random(random);
      const uint32_t a_box = batch.index == 0 ? step : args.first_steps + (random >> 29);
      const uint32_t b_box = batch.index == 0 ? step : args.first_steps + (random >> 26) % 8;
      Stage& stage = shared.stages[at.stage];
      Barrier* full = &shared.full[at.stage];
      arrive_and_expect(full, sizeof(Stage));
      load_box(stage.a, in, a_box * kBoxColumns, 0, full);
      multicast_box(stage.b + rank * kTileRows * kRowBytes, in, b_box * kBoxColumns, (1 + rank) * kTileRows, full);
    }
  });
}

class Consumer {
 public:
  __device__ Consumer(Block block, const PerSmArgs& args, TiledShared& shared) : block_(block), args_(args), shared_(shared) {}

  __device__ void run() {
    acquire_map(out_map());
    Checksums checksums;
    for_each_batch(args_, [&](Batch batch) {
      Accumulator sums;
      const uint32_t checksum = multiply(sums, batch);
      checksums.add(batch, checksum + store_and_read_back(sums));
    });
    wait(&shared_.greeted, 0);
    checksums.add_faults(lost_ || shared_.greeting[lane()] != next_random(args_.salt + lane()));
    checksums.finish(block_, args_);
  }

 private:
  __device__ const TensorMap* out_map() const { return &static_cast<const TiledMaps*>(args_.operands)->out; }

  // After one wait has failed there are no more, and no stage is handed back. So the
  // producers stop too, while the warps still run their products together.
  __device__ void wait(Barrier* barrier, uint32_t parity) {
    if (!lost_) lost_ = !wait_for(barrier, parity);
  }

  // Both producers write to a stage, so both must hear that it is free.
  __device__ void hand_back(uint32_t stage) const {
    if (lane() < 2 && !lost_) arrive(&shared_.empty[stage], lane());
  }

  __device__ uint32_t multiply(Accumulator& sums, Batch batch) {
    const uint32_t first_row = warpgroup() * kARows;
    uint32_t previous = 0;
    pin(sums);
#pragma unroll 1
    for (uint32_t step = 0; step < batch.steps; step++, at_.advance()) {
      const Stage& stage = shared_.stages[at_.stage];
      wait(&shared_.full[at_.stage], at_.parity);
      begin_products();
#pragma unroll
      for (uint32_t slice = 0; slice < kSlices; slice++) {
        WgmmaBFloat16::multiply(sums, descriptor(stage.a + first_row * kRowBytes, slice), descriptor(stage.b, slice), step + slice > 0);
      }
      commit_products();
      wait_for_products<1>();
      if (step > 0) hand_back(previous);
      previous = at_.stage;
    }
    const uint32_t checksum = checksum_of_products(sums, batch);
    hand_back(previous);
    return checksum;
  }

  // Leaves twice this warp's rows in global memory, and returns a checksum of what is there.
  __device__ uint32_t store_and_read_back(const Accumulator& sums) const {
    auto& boxes = shared_.boxes[warp()];
#pragma unroll
    for (uint32_t group = 0; group < kTileColumns / 16; group++) {
      uint32_t pairs[4];
#pragma unroll
      for (uint32_t i = 0; i < 4; i++) {
        const uint32_t* pair = sums + 8 * group + 2 * i;
        pairs[i] = bit_cast<uint32_t>(__floats2bfloat162_rn(bit_cast<float>(pair[0]), bit_cast<float>(pair[1])));
      }
      store_matrices(boxes[group / 4] + swizzled(lane() % 16, group % 4 * 2 + lane() / 16), pairs);
    }
    publish_shared();
    __syncwarp();

    if (elect_one()) {
      const uint32_t row = block_.index * kTileRows + warp() * kWarpRows;
#pragma unroll
      for (uint32_t i = 0; i < kTileColumns / kBoxColumns; i++) store_box(out_map(), i * kBoxColumns, row, boxes[i]);
      wait_for_stored_boxes();
#pragma unroll
      for (uint32_t i = 0; i < kTileColumns / kBoxColumns; i++) add_box(out_map(), i * kBoxColumns, row, boxes[i]);
      wait_for_stored_boxes();
    }
    __syncwarp();

    // A row is one pack for each lane. The weights show a pack that is out of place.
    const uint4* packs = args_.scratch_of<uint4>(block_) + warp() * kWarpRows * kWarp;
    uint32_t checksum = 0;
#pragma unroll
    for (uint32_t row = 0; row < kWarpRows; row++) {
      const uint32_t i = row * kWarp + lane();
      checksum += word_sum(load_from_l2(packs + i)) * (2 * i + 1);
    }
    return checksum;
  }

  const Block block_;
  const PerSmArgs& args_;
  TiledShared& shared_;
  Cursor at_;
  bool lost_ = false;
};

PAIR_ENTRY(wgmma_tiled, PerSmArgs, (kTiledThreads, 1)) {
  Block block;
  enter(placement, block);  // a pair needs both its blocks, so the host adds no idle ones
  auto& shared = *reinterpret_cast<TiledShared*>(swizzle_aligned_shared());
  if (threadIdx.x == 0) {
    for (Barrier& barrier : shared.full) init_barrier(&barrier, 1);
    for (Barrier& barrier : shared.empty) init_barrier(&barrier, 2 * kSmWarps);
    init_barrier(&shared.greeted, 1);
    arrive_and_expect(&shared.greeted, sizeof(shared.greeting));
    publish_barriers();
  }
  sync_cluster();

  if (warpgroup() == kConsumers) {
    shrink_registers<40>();
    if (warp() == kSmWarps) {
      // This tests the direct path between the two SMs, over which libraries hand out tiles.
      store_async(&shared.greeting[lane()], next_random(args.salt + lane()), &shared.greeted, cluster_rank() ^ 1);
      if (elect_one()) produce(args, shared);
      __syncwarp();
    }
  } else {
    grow_registers<232>();
    Consumer(block, args, shared).run();
  }
  // Neither block may end while the other can still write to it.
  sync_cluster();
}

}  // namespace gpud
