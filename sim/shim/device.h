// What a kernel, compiled for the host, asks of the simulated GPU that runs it.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace sim {

struct Dim3 {
  uint32_t x, y, z;
};

// The block and thread now running. One launch runs at a time in a process.
struct Running {
  Dim3 thread, block, block_size, grid_size;
  uint32_t rank;  // of the thread in its block
  uint32_t sm;
  bool faulty;  // this SM flips the lowest bit of all that it stores
  uint32_t cycles_per_tick;
  unsigned char* shared;

  // The allocation last touched, which saves looking most addresses up.
  uintptr_t valid_from, valid_to;

  // The work done so far, from which the launch's duration follows.
  uint64_t bytes, tensor_flops;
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

// Waits for the block. Returns whether any thread passed true.
bool sync_block(bool vote);

// Waits for the warp, which `mask` must name exactly, and returns what each lane passed.
const uint64_t* sync_warp(uint32_t mask, uint64_t value);

// A thread's own count of cycles, which moves on each time that it is read.
int64_t read_clock();

// Makes a kernel known by name. Its parameters arrive as one buffer.
struct Registration {
  Registration(const char* name, void (*entry)(const char* parameters), size_t parameter_bytes, uint32_t max_threads);
};

}  // namespace sim
