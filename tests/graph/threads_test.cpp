// `make sanitize` also runs this under ThreadSanitizer, in a build with few ops.
#include <thread>

#include "tests/graph/networks.h"

namespace autokernel::testing {
namespace {

using SharedGraphs = OnTarget;

TEST_P(SharedGraphs, BindEvictAndRunOnFourThreadsAtOnce) {
  constexpr int64_t kWidth = 16;
  Graph graph;
  const auto x = graph.input("x", AK_F32, {AK_OPEN, kWidth});
  graph.output(graph.node(
      "matmul",
      {graph.node("add", {x, x}), floats_in(graph, Floats(kWidth * kWidth, 1), {kWidth, kWidth})}));
  const Network first(context(), graph);
  NetworkOptions sharing;
  sharing.shares_memory_with = first.get();
  const Network second(context(), graph, sharing);
  std::vector<std::thread> threads;
  for (int value = 1; value <= 4; ++value) {
    threads.emplace_back([&, value] {
      // More shapes come back than a network keeps bindings for.
      for (int64_t round = 0; round < (on_cpu() ? 80 : 3); ++round) {
        const int64_t rows = 1 + round * value % 23;
        const Floats input(rows * kWidth, static_cast<float>(value));
        ASSERT_THAT(
            results_of(value < 4 ? first : second, {Tensor(input.data(), {rows, kWidth})})[0],
            ::testing::Each(2 * kWidth * value));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

ON_EVERY_TARGET(SharedGraphs);

}  // namespace
}  // namespace autokernel::testing
