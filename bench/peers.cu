// CUB's times for what "gpud bench" measures, taken the same way. Prints JSON.
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cub/cub.cuh>
#include <random>
#include <vector>

constexpr int kSamples = 15, kCallsPerSample = 20, kPeriod = 1 << 16;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(1);
}

// call(scratch, bytes, out) is a CUB reduction. Its result must be near want.
template <class Call>
double median_seconds(double want, Call call) {
  size_t bytes = 0;
  thrust::device_vector<float> out(1, NAN);
  check(call(nullptr, bytes, out.data().get()));
  thrust::device_vector<char> scratch(bytes);

  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::vector<float> milliseconds(1 + kSamples);
  for (float& sample : milliseconds) {
    check(cudaEventRecord(start));
    for (int i = 0; i < kCallsPerSample; i++) check(call(scratch.data().get(), bytes, out.data().get()));
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&sample, start, end));
  }
  if (const float got = out[0]; !(std::fabs(got - want) <= 1e-4 * std::fabs(want))) {
    fprintf(stderr, "CUB gave %g, not %g\n", got, want);
    exit(1);
  }
  std::sort(milliseconds.begin() + 1, milliseconds.end());
  return milliseconds[1 + kSamples / 2] / 1e3 / kCallsPerSample;
}

struct Data {
  std::vector<float> period;
  thrust::device_vector<float> repeated;

  Data(int count, unsigned seed) : period(kPeriod), repeated(count) {
    std::mt19937 random(seed);
    for (float& x : period) x = std::uniform_real_distribution<float>(1e-6f, 1)(random);
    float* device = repeated.data().get();
    check(cudaMemcpy(device, period.data(), 4 * kPeriod, cudaMemcpyDefault));
    for (size_t done = kPeriod; done < repeated.size(); done *= 2) check(cudaMemcpy(device + done, device, 4 * done, cudaMemcpyDefault));
  }
};

struct KLTerm {
  const float *p, *t;
  __device__ float operator()(int i) const { return t[i] == 0 ? 0 : t[i] * (__logf(t[i]) - __logf(p[i])); }
};

int main() {
  const Data p(1 << 28, 1), t(1 << 28, 2);
  double sum = 0, divergence = 0;
  for (int i = 0; i < kPeriod; i++) {
    sum += p.period[i];
    divergence += t.period[i] * std::log(double{t.period[i]} / p.period[i]);
  }

  const float* in = p.repeated.data().get();
  printf("{");
  for (const int count : {1 << 19, 1 << 24, 1 << 28}) {
    printf("\"sum %d\": %g, ", count, median_seconds(sum * (count / kPeriod), [&](void* scratch, size_t& bytes, float* out) {
             return cub::DeviceReduce::Sum(scratch, bytes, in, out, count);
           }));
  }
  const int count = 128 * 4096;
  printf("\"kl\": %g}\n", median_seconds(divergence * (count / kPeriod), [&](void* scratch, size_t& bytes, float* out) {
           return cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::counting_iterator<int>(0), out, count,
                                                     cuda::std::plus<float>{}, KLTerm{in, t.repeated.data().get()}, 0.0f);
         }));
}
