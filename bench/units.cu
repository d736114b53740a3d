// The rates of plain kernels on each scalar unit, in instructions a second for all
// lanes. Each thread runs eight chains, and folds them every eighth step. Prints JSON.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

constexpr int kChains = 8, kStepsPerFold = 8, kFolds = 2048, kThreads = 1024;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(1);
}

template <class T>
__device__ uint32_t low_bits(T x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof(bits));
  return bits;
}

struct Integer {
  __device__ static uint32_t of(float x) { return low_bits(x); }
  __device__ static uint32_t step(uint32_t x, uint32_t c) { return x * x + c; }
};

template <class T>
struct Float {
  __device__ static T of(float x) { return x; }
  __device__ static T step(T x, T c) { return fma(x, x, c); }
};

template <class Pair>
struct Halves {
  __device__ static Pair of(float x) { return {x, x + 0.01f}; }
  __device__ static Pair step(Pair x, Pair c) { return __hfma2(x, x, c); }
};

struct Special {
  __device__ static float of(float x) { return x; }
  __device__ static float step(float x, float) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(-x));
    return x;
  }
};

template <class Unit>
__global__ void chains(uint32_t* out, float constant) {
  const auto c = Unit::of(constant);
  decltype(Unit::of(0)) x[kChains];
  for (int i = 0; i < kChains; i++) x[i] = Unit::of((threadIdx.x * kChains + i) * 0x1p-13f);
  uint32_t digest = 0;
  for (int fold = 0; fold < kFolds; fold++) {
#pragma unroll
    for (int i = 0; i < kChains * kStepsPerFold; i++) x[i % kChains] = Unit::step(x[i % kChains], c);
#pragma unroll
    for (int i = 0; i < kChains; i++) digest = digest * 33 + low_bits(x[i]);
  }
  out[blockIdx.x * kThreads + threadIdx.x] = digest;
}

template <class Unit>
double best_rate(uint32_t* out, int sms) {
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  float fewest = 1e9;
  for (int sample = 0; sample < 5; sample++) {
    check(cudaEventRecord(start));
    chains<Unit><<<sms, kThreads>>>(out, -1.9f);
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    float milliseconds;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    fewest = std::min(fewest, milliseconds);
  }
  check(cudaGetLastError());
  return 1e3 * sms * kThreads * kFolds * kChains * kStepsPerFold / fewest;
}

int main() {
  int sms;
  uint32_t* out;
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  check(cudaMalloc(&out, sizeof(uint32_t) * sms * kThreads));
  printf("{\"integer\": %g, ", best_rate<Integer>(out, sms));
  printf("\"float32\": %g, ", best_rate<Float<float>>(out, sms));
  printf("\"float64\": %g, ", best_rate<Float<double>>(out, sms));
  printf("\"float16\": %g, ", best_rate<Halves<__half2>>(out, sms));
  printf("\"bfloat16\": %g, ", best_rate<Halves<__nv_bfloat162>>(out, sms));
  printf("\"special\": %g}\n", best_rate<Special>(out, sms));
}
