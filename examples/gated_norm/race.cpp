// Times the op beside a plain loop, on one core, and fails if their results differ.
#include <gated_norm.h>

#include <algorithm>
#include <autokernel/autokernel.hpp>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

namespace ak = autokernel;

namespace {

constexpr int kRows = 64, kWidth = 1536;
constexpr float kEpsilon = 1e-5F;

void plain_loop(const float* input, const float* gate, const float* weight, float* output) {
  for (int y = 0; y < kRows; ++y, input += kWidth, gate += kWidth, output += kWidth) {
    float squares = 0;
    for (int x = 0; x < kWidth; ++x) {
      output[x] = input[x] * gate[x] / (1 + std::exp(-gate[x]));
      squares += output[x] * output[x];
    }
    const float scale = 1 / std::sqrt(squares / kWidth + kEpsilon);
    for (int x = 0; x < kWidth; ++x) output[x] *= scale * weight[x];
  }
}

template <class Work>
double microseconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

int main() try {
  std::vector<float> input(size_t{kRows} * kWidth), gate = input, ours = input, plain = input;
  std::vector<float> weight(kWidth);
  std::mt19937 random;
  for (std::vector<float>* values : {&input, &gate, &weight}) {
    for (float& value : *values) value = std::normal_distribution<float>()(random);
  }
  ak::ContextOptions options(AK_BACKEND_CPU);
  options.threads = 1;
  const ak::Context context(options);
  const ak::Tensor x(input.data(), {kRows, kWidth}), z(gate.data(), {kRows, kWidth}),
      w(weight.data(), {kWidth}), y(ours.data(), {kRows, kWidth});

  const auto run_op = [&] {
    ak::check(gated_norm(context.get(), &x, &z, &w, kEpsilon, &y, nullptr));
  };
  const auto run_loop = [&] { plain_loop(input.data(), gate.data(), weight.data(), plain.data()); };
  double op_time = 1e9, loop_time = 1e9;
  for (int round = 0; round < 200; ++round) {
    op_time = std::min(op_time, microseconds_for(run_op));
    loop_time = std::min(loop_time, microseconds_for(run_loop));
  }
  std::printf("The op takes %.0f us and the loop %.0f us: %.2f times as fast\n", op_time, loop_time,
              loop_time / op_time);
  const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-4F; };
  if (!std::equal(ours.begin(), ours.end(), plain.begin(), is_near))
    ak::reject("the results differ");
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
