// Runs one thread block, or one cluster of them, with a fiber for each thread.
#pragma once

#include "../shim/device.h"
#include "driver.h"

namespace sim {

constexpr uint32_t kMaxThreads = 1024, kMaxClusterBlocks = 2;

// Runs blocks of the launch that `running` describes, together. Each warp goes as far as it can before
// the next starts, in rising or in falling order, so that a missing barrier shows.
Result run_cluster(const BlockState* blocks, uint32_t count, void (*entry)(const char*), const char* parameters, bool reversed);

// Called from a kernel: ends the block at once.
[[noreturn]] void abort_block(Result error);

}  // namespace sim
