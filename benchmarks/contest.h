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

// Checks a sample of c = a b, all row-major, against sums in double precision. Fails the benchmark
// and returns false if it is wrong.
bool check_product(benchmark::State& state, const std::string& who, const std::vector<float>& a,
                   const std::vector<float>& b, const std::vector<float>& c);

void fail_benchmark(benchmark::State& state, const std::string& message);

}  // namespace autokernel::benchmarks
