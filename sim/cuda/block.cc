#include "block.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>

namespace sim {

Running running;

namespace {

enum class State { kRunnable, kAtWarpBarrier, kAtBlockBarrier, kDone };

// A thread holds a stack only from its start to its end. Threads that meet no barrier
// then all use the same one, which stays in the cache.
struct Stack {
  void* jump[5];
};

struct Fiber {
  Stack* stack;
  State state;
  Dim3 index;
  uint32_t cluster_rank;
  uint32_t exchanges;
  int64_t clock_readings;
};

Fiber fibers[kMaxThreads];
Stack stacks[kMaxThreads];
Stack* idle_stacks[kMaxThreads];
uint32_t started_stacks, idle_count;
void* scheduler_jump[5];

// Two sets, since a lane may reach its next exchange while others still read the last.
uint64_t exchanged[2][kMaxThreads];

const BlockState* cluster;
uint32_t thread_count, votes, last_votes;
Result block_error;
void (*kernel)(const char*);
const char* kernel_parameters;

// These builtins switch five times faster than swapcontext. The two may not share a
// function, and their callers must assume that every register is lost.
[[noreturn]] __attribute__((noipa)) void jump_to(void** jump) { __builtin_longjmp(jump, 1); }

__attribute__((noipa)) void switch_to(void** from, void** to) {
  if (!__builtin_setjmp(from)) jump_to(to);
}

void suspend(State state) {
  Fiber& self = fibers[running.rank];
  self.state = state;
  Stack* stack = self.stack;
  if (state == State::kDone) {
    idle_stacks[idle_count++] = stack;
    self.stack = nullptr;
  }
  switch_to(stack->jump, scheduler_jump);
}

void fiber_main() {
  for (;;) {
    kernel(kernel_parameters);
    suspend(State::kDone);
  }
}

__attribute__((noipa)) void start(uint32_t number) {
  constexpr size_t kStackBytes = 64 << 10;
  static char* const memory = static_cast<char*>(
      mmap(nullptr, kMaxThreads * kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = memory + number * kStackBytes;
  // Staggered, or the tops of all stacks would compete for the same cache sets.
  context.uc_stack.ss_size = kStackBytes - number % 64 * 192;
  makecontext(&context, fiber_main, 0);
  setcontext(&context);
}

__attribute__((noipa)) void resume(uint32_t rank) {
  Fiber& fiber = fibers[rank];
  running.rank = rank;
  running.thread = fiber.index;
  if (running.cluster_rank != fiber.cluster_rank) static_cast<BlockState&>(running) = cluster[fiber.cluster_rank];
  if (__builtin_setjmp(scheduler_jump)) return;
  if (!fiber.stack && idle_count > 0) fiber.stack = idle_stacks[--idle_count];
  if (fiber.stack) jump_to(fiber.stack->jump);
  fiber.stack = &stacks[started_stacks];
  start(started_stacks++);
}

// Opens a barrier if all of these threads that are still alive wait at it.
bool release(Fiber* first, Fiber* last, State barrier) {
  bool any = false;
  for (Fiber* f = first; f < last; f++) {
    if (f->state != barrier && f->state != State::kDone) return false;
    any |= f->state == barrier;
  }
  for (Fiber* f = first; f < last; f++) {
    if (f->state == barrier) f->state = State::kRunnable;
  }
  return any;
}

// Returns whether any of its threads ran.
bool run_warp(uint32_t warp, bool reversed) {
  const uint32_t first = warp * 32, lanes = std::min(32u, thread_count - first);
  bool ran = false;
  do {
    for (uint32_t i = 0; i < lanes && !block_error; i++) {
      const uint32_t rank = first + (reversed ? lanes - 1 - i : i);
      if (fibers[rank].state != State::kRunnable) continue;
      resume(rank);
      ran = true;
    }
  } while (!block_error && release(fibers + first, fibers + first + lanes, State::kAtWarpBarrier));
  return ran;
}

}  // namespace

Result run_cluster(const BlockState* blocks, uint32_t count, void (*entry)(const char*), const char* parameters, bool reversed) {
  const Dim3 size = running.block_size;
  kernel = entry;
  kernel_parameters = parameters;
  cluster = blocks;
  static_cast<BlockState&>(running) = blocks[0];
  thread_count = count * size.x * size.y * size.z;
  block_error = kSuccess;
  votes = 0;
  Fiber* fiber = fibers;
  for (uint32_t cluster_rank = 0; cluster_rank < count; cluster_rank++) {
    for (uint32_t z = 0; z < size.z; z++) {
      for (uint32_t y = 0; y < size.y; y++) {
        for (uint32_t x = 0; x < size.x; x++) *fiber++ = {nullptr, State::kRunnable, {x, y, z}, cluster_rank, 0, 0};
      }
    }
  }

  const uint32_t warps = (thread_count + 31) / 32;
  for (bool moved = true; moved && !block_error;) {
    moved = false;
    for (uint32_t i = 0; i < warps; i++) moved |= run_warp(reversed ? warps - 1 - i : i, reversed);
    if (release(fibers, fibers + thread_count, State::kAtBlockBarrier)) {
      last_votes = votes;
      votes = 0;
      moved = true;
    }
  }

  // Threads that are left wait for each other, and a real GPU would hang.
  const auto is_done = [](const Fiber& f) { return f.state == State::kDone; };
  if (!block_error && !std::all_of(fibers, fibers + thread_count, is_done)) block_error = kLaunchFailed;
  if (block_error) started_stacks = idle_count = 0;
  return block_error;
}

void abort_block(Result error) {
  block_error = error;
  jump_to(scheduler_jump);
}

void yield() { suspend(State::kRunnable); }

void trap() { abort_block(kLaunchFailed); }

unsigned char* shared_of(uint32_t cluster_rank) { return cluster[cluster_rank].shared; }

uint32_t sync_block(bool vote) {
  votes += vote;
  suspend(State::kAtBlockBarrier);
  return last_votes;
}

const uint64_t* sync_warp(uint32_t mask, uint64_t value) {
  const uint32_t rank = running.rank, first = rank / 32 * 32;
  if (mask != ~0u >> (32 - std::min(32u, thread_count - first))) abort_block(kLaunchFailed);
  uint64_t* slots = exchanged[fibers[rank].exchanges++ % 2];
  slots[rank] = value;
  suspend(State::kAtWarpBarrier);
  return slots + first;
}

int64_t read_clock() {
  // A thread that keeps reading the clock is waiting, and time flies for it.
  constexpr int64_t kWaitingTick = 1 << 20;
  constexpr double kMostWork = 1u << 31;  // kernels count cycles in 32 bits
  const int64_t earlier = fibers[running.rank].clock_readings++;
  if (earlier == 0) return 0;
  const double work = (running.results + running.tensor_results - running.results_before) * running.cycles_per_result;
  return static_cast<int64_t>(std::min(work, kMostWork)) + running.cycles_per_tick + (earlier - 1) * kWaitingTick;
}

}  // namespace sim
