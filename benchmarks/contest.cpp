#include "benchmarks/contest.h"

#include <chrono>
#include <random>
#include <thread>

namespace autokernel::benchmarks {
namespace {

constexpr int kRounds = 7;
constexpr double kTurnSeconds = 0.15;

// Long enough for the last contender's idle threads to stop spinning.
constexpr std::chrono::milliseconds kRest{200};

bool any_failed = false;

double seconds_per_run(const Contender& contender, int runs) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < runs; ++i) contender.run();
  if (contender.wait) contender.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
}

}  // namespace

void hold_contest(benchmark::State& state, const std::vector<Contender>& contenders, double work) {
  for ([[maybe_unused]] const auto iteration : state) {
    std::vector<std::vector<double>> times(contenders.size());
    for (int round = 0; round < kRounds; ++round) {
      for (size_t i = 0; i < contenders.size(); ++i) {
        if (!contenders[i].wait) std::this_thread::sleep_for(kRest);
        seconds_per_run(contenders[i], 1);
        const double runs = std::ceil(kTurnSeconds / seconds_per_run(contenders[i], 1));
        times[i].push_back(seconds_per_run(contenders[i], static_cast<int>(runs)));
      }
    }
    std::vector<double> medians;
    for (size_t i = 0; i < contenders.size(); ++i) {
      std::sort(times[i].begin(), times[i].end());
      medians.push_back(times[i][kRounds / 2]);
      state.counters[contenders[i].name] = work / medians[i] / 1e9;
    }
    state.SetIterationTime(medians[0]);
    if (medians.size() > 1) {
      state.counters["ratio"] = *std::min_element(medians.begin() + 1, medians.end()) / medians[0];
    }
  }
}

std::vector<float> random_floats(int64_t count, unsigned seed) {
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> value(-1, 1);
  std::vector<float> values(count);
  for (float& element : values) element = value(random);
  return values;
}

void fail_benchmark(benchmark::State& state, const std::string& message) {
  any_failed = true;
  state.SkipWithError(message.c_str());
}

bool check_product(benchmark::State& state, const std::string& who, const std::vector<float>& a,
                   const std::vector<float>& b, const std::vector<float>& c) {
  const int64_t m = state.range(0);
  const int64_t n = state.range(1);
  const int64_t k = state.range(2);
  std::mt19937 random(1);
  for (int sample = 0; sample < 2000; ++sample) {
    const int64_t at = sample == 0 ? m * n - 1 : static_cast<int64_t>(random()) % (m * n);
    double sum = 0;
    double squares = 0;
    for (int64_t step = 0; step < k; ++step) {
      const double term = static_cast<double>(a[at / n * k + step]) * b[step * n + at % n];
      sum += term;
      squares += term * term;
    }
    // Loose for f32 and tight for TF32, so a peer cannot win by lower precision.
    if (std::fabs(c[at] - sum) <= 5e-5 * std::sqrt(squares)) continue;
    fail_benchmark(state, concat(who, " gave ", c[at], " at ", at, "; expected ", sum));
    return false;
  }
  return true;
}

}  // namespace autokernel::benchmarks

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
  return autokernel::benchmarks::any_failed ? 1 : 0;
}
