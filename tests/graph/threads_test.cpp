// `make sanitize` also runs this under ThreadSanitizer, in a build with few ops.
#include <thread>

#include "tests/graph/model.h"
#include "tests/support/on_target.h"

namespace autokernel::graph {
namespace {

using SharedGraphs = testing::OnTarget;

TEST_P(SharedGraphs, PlanEvictAndRunOnFourThreadsAtOnce) {
  constexpr int64_t kWidth = 16;
  Model model;
  const int x = model.input();
  const int ones = model.constant(std::vector<float>(kWidth * kWidth, 1), {kWidth, kWidth});
  model.outputs = {model.node("MatMul", {model.node("Add", {x, x}), ones})};
  const auto engines = std::make_shared<Engines>(options());
  std::array executors{Executor(model, engines), Executor(model, engines)};
  std::vector<std::thread> threads;
  for (int value = 1; value <= 4; ++value) {
    threads.emplace_back([&, value] {
      // More shapes than a cache keeps.
      for (int64_t round = 0; round < (on_cpu() ? 80 : 3); ++round) {
        const int64_t rows = 1 + round * value % 79;
        const std::vector<float> input(rows * kWidth, static_cast<float>(value));
        ASSERT_THAT(run(executors[value / 4], {Tensor(input.data(), {rows, kWidth})}, 1)[0],
                    ::testing::Each(2 * kWidth * value));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

using testing::kTargets;
ON_EVERY_TARGET(SharedGraphs);

}  // namespace
}  // namespace autokernel::graph
