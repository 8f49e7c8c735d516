// A small network with no framework: compiled once, and run on batches of any size.
#include <cstdio>

#include "autokernel/graph.hpp"

int main() try {
  using namespace autokernel;
  const float weights[2][2] = {{1, -1}, {2.5F, -2}}, bias[2] = {4, 0};

  Graph graph;
  const auto x = graph.input("x", AK_F32, {AK_OPEN, 2});
  const auto sums = graph.node("matmul", {x, graph.constant(Tensor(&weights[0][0], {2, 2}))});
  const auto biased = graph.node("add", {sums, graph.constant(Tensor(bias, {2}))});
  const auto y = graph.node("clamp", {biased, graph.number(0), graph.number(HUGE_VALF)});
  graph.output(y);

  // A running total, which stays in the caller's memory.
  const auto total = graph.state("total", AK_F32, {1, 2});
  graph.node("write",
             {total, graph.node("add", {total, graph.node("reduce", {y, graph.list({0})})})});

  const Network network(Context(), graph);  // The matmul, the bias and the clamp are one kernel.
  const float rows[3][2] = {{1, 2}, {3, 6}, {5, 10}};
  float totals[2] = {0, 0};
  for (const int64_t batch : {1, 3}) {
    std::vector<float> results(2 * batch);
    network.run({Tensor(&rows[0][0], {batch, 2}), Tensor(totals, {1, 2})},
                {Tensor(results.data(), {batch, 2})});
    std::printf("batch of %d:", static_cast<int>(batch));
    for (const float value : results) std::printf(" %g", value);
    std::printf("\n");
  }
  std::printf("total: %g %g\n", totals[0], totals[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
