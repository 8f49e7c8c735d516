#include "benchmarks/contest.h"

#include <chrono>
#include <random>
#include <thread>

namespace autokernel::benchmarks {
namespace {

constexpr int kRounds = 11;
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

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// Compares 2000 elements with sums in double precision. Empty if all are right.
std::string first_wrong_sample(const DeviceProduct& product, const std::vector<float>& c) {
  std::mt19937 random(1);
  for (int sample = 0; sample < 2000; ++sample) {
    const size_t at = sample == 0 ? c.size() - 1 : random() % c.size();
    double sum = 0;
    double squares = 0;
    for (int64_t step = 0; step < product.k; ++step) {
      const double term = static_cast<double>(product.a[at / product.n * product.k + step]) *
                          product.b[step * product.n + at % product.n];
      sum += term;
      squares += term * term;
    }
    // Loose for f32 and tight for TF32, so that a peer cannot win by lower precision.
    if (!(std::fabs(c[at] - sum) <= 5e-5 * std::sqrt(squares))) {
      return concat(" gave ", c[at], " at ", at, "; expected ", sum);
    }
  }
  return "";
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
      medians.push_back(median(times[i]));
      state.counters[contenders[i].name] = work / medians[i] / 1e9;
    }
    state.SetIterationTime(medians[0]);
    if (medians.size() == 1) continue;
    // Ratios within a round cancel what else the machine was doing at the time.
    std::vector<double> ratios =
        times[std::min_element(medians.begin() + 1, medians.end()) - medians.begin()];
    for (int round = 0; round < kRounds; ++round) ratios[round] /= times[0][round];
    state.counters["ratio"] = median(ratios);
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

std::optional<Context> open_or_skip(benchmark::State& state, const ContextOptions& options) {
  try {
    return Context(options);
  } catch (const Error& error) {
    state.SkipWithError(concat("skipped: ", error.what()).c_str());
    return std::nullopt;
  }
}

void as_contest(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

void as_product_contest(benchmark::internal::Benchmark* benchmark) {
  as_contest(benchmark->ArgNames({"m", "n", "k"}));
}

DeviceProduct::DeviceProduct(const benchmark::State& state, const Context& device)
    : m(static_cast<int>(state.range(0))),
      n(static_cast<int>(state.range(1))),
      k(static_cast<int>(state.range(2))),
      a(random_floats(int64_t{m} * k, 1)),
      b(random_floats(int64_t{k} * n, 2)),
      context(device),
      device_a(device, Tensor(a.data(), {m, k})),
      device_b(device, Tensor(b.data(), {k, n})),
      device_c(device, AK_F32, {m, n}) {}

void DeviceProduct::compete(benchmark::State& state,
                            const std::vector<Contender>& contenders) const {
  for (const Contender& contender : contenders) {
    std::vector<float> c(int64_t{m} * n, NAN);
    const Tensor result(c.data(), {m, n});
    context.copy(result, device_c);
    seconds_per_run(contender, 1);
    context.copy(device_c, result);
    const std::string wrong = first_wrong_sample(*this, c);
    if (!wrong.empty()) return fail_benchmark(state, contender.name + wrong);
  }
  hold_contest(state, contenders, 2.0 * m * n * k);
}

}  // namespace autokernel::benchmarks

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
  return autokernel::benchmarks::any_failed ? 1 : 0;
}
