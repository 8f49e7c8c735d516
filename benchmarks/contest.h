// Times our kernel and its peers in turns, in one run, and reports the ratio to the fastest peer.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

#include "autokernel/autokernel.hpp"

namespace autokernel::benchmarks {

struct Contender {
  std::string name;
  std::function<void()> run;   // May only enqueue.
  std::function<void()> wait;  // Null if `run` returns finished.
};

// The first contender is ours. Sets a counter for each one's rate, in billions of `work` a second,
// and "ratio" if there is a peer.
void hold_contest(benchmark::State& state, const std::vector<Contender>& contenders, double work);

std::vector<float> random_floats(int64_t count, unsigned seed);

// Marks the benchmark as skipped if the device is missing.
std::optional<Context> open_or_skip(benchmark::State& state, const ContextOptions& options);

// A contest is one iteration, which times itself.
void as_contest(benchmark::internal::Benchmark* benchmark);
void as_product_contest(benchmark::internal::Benchmark* benchmark);

// Random row-major matrices on a device, of the benchmark's first three arguments: m, n and k.
struct DeviceProduct {
  DeviceProduct(const benchmark::State& state, const Context& device);

  // Checks that each contender computes c = a b, and then holds the contest.
  void compete(benchmark::State& state, const std::vector<Contender>& contenders) const;

  int m;
  int n;
  int k;
  std::vector<float> a;
  std::vector<float> b;
  Context context;
  DeviceTensor device_a;
  DeviceTensor device_b;
  DeviceTensor device_c;
};

void fail_benchmark(benchmark::State& state, const std::string& message);

}  // namespace autokernel::benchmarks
