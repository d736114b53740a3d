// What a kernel, compiled for the host, asks of the simulated GPU that runs it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "../../kernels/include/unit.cuh"

namespace sim {

struct Dim3 {
  uint32_t x, y, z;
};

// A block, and the SM that it runs on.
struct BlockState {
  Dim3 block;
  uint32_t cluster_rank, sm;
  bool faulty_stores;  // the SM flips the lowest bit of all that it stores
  gpud::Unit faulty_unit;
  uint32_t cycles_per_tick;
  double cycles_per_result;
  uint64_t results_before;  // of the launch, when the block began
  unsigned char* shared;
};

// The block and thread now running. One launch runs at a time in a process.
struct Running : BlockState {
  Dim3 thread, block_size, grid_size;
  uint32_t rank;  // of the thread in its cluster, which is mostly one block

  // The allocation last touched, which saves looking most addresses up.
  uintptr_t valid_from, valid_to;

  // The work done so far, from which the launch's duration follows.
  uint64_t bytes, results, tensor_results;
};
extern Running running;

// Ends the launch with an error unless the bytes are aligned and allocated.
void check_access(uintptr_t address, size_t size);

inline void access(const void* pointer, size_t size) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (address % size || address < running.valid_from || address + size > running.valid_to) check_access(address, size);
  running.bytes += size;
}

// Lets the other threads of the block run.
void yield();

// Ends the launch with an error.
[[noreturn]] void trap();

// The shared memory of one of the cluster's blocks.
unsigned char* shared_of(uint32_t cluster_rank);

// Counts one result of the faulty unit, and says whether the scenario makes it wrong.
bool is_wrong(int exponent);
constexpr int kNoExponent = INT32_MIN;

void flip_faulty_bit(void* value, size_t size);

// Waits for the block, or for its whole cluster. Returns how many threads passed true.
uint32_t sync_block(bool vote);

// Waits for the warp, which `mask` must name exactly, and returns what each lane passed.
const uint64_t* sync_warp(uint32_t mask, uint64_t value);

// A thread's count of cycles. It is 0 when first read, and then follows its block's results and its own readings.
int64_t read_clock();

// Makes a kernel known by name. Its parameters arrive as one buffer.
struct Registration {
  Registration(const char* name, void (*entry)(const char* parameters), size_t parameter_bytes, uint32_t max_threads,
               uint32_t cluster_blocks);
};

// Makes an array in constant memory known by name.
struct ConstantRegistration {
  ConstantRegistration(const char* name, void* data, size_t bytes);
};

}  // namespace sim
