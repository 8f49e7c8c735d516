// States, constants and the caller's tensors.
#include <numeric>

#include "src/graph/run/replays.h"
#include "tests/graph/networks.h"

namespace autokernel::testing {
namespace {

class GraphMemory : public OnTarget {
 protected:
  Floats fetched(const Tensor& tensor) const {
    Floats values(element_count(tensor));
    context().copy(tensor, Tensor(values.data(), shape_of(tensor)));
    return values;
  }
};

TEST_P(GraphMemory, ACacheGrowsInPlaceAndRefusesToOverflow) {
  Graph graph;
  const auto cache = graph.state("cache", AK_F32, {2, 3});
  const auto column = graph.input("column", AK_F32, {2, 1}),
             position = graph.input("position", AK_I64, {1});
  const auto written = graph.node("write", {cache, column, position}, {int_attribute("axis", 1)});
  const auto filled = graph.node(
      "slice",
      {written, graph.list({0}), graph.node("add", {position, graph.list({1})}), graph.list({1})});
  graph.output(graph.node("reduce", {filled, graph.list({1})}));
  const Network network(context(), graph);
  Floats on_the_host(6, 100);
  const DeviceTensor on_device(context(), Tensor(on_the_host.data(), {2, 3}));
  for (const Tensor& state : {Tensor(on_the_host.data(), {2, 3}), Tensor(on_device)}) {
    const auto append = [&](int64_t at, const Floats& values) {
      return results_of(network, {state, Tensor(values.data(), {2, 1}), Tensor(&at, {1})})[0];
    };
    EXPECT_THAT(append(0, {1, 2}), ElementsAre(1, 2));
    EXPECT_THAT(append(1, {3, 4}), ElementsAre(4, 6));
    EXPECT_REFUSED(append(3, {5, 6}), AK_INVALID_ARGUMENT, "in a state of capacity 3");
    EXPECT_THAT(fetched(state), ElementsAre(1, 3, 100, 2, 4, 100));
  }
}

TEST_P(GraphMemory, ScatteredRowsGoIntoACopyOfTheCacheOrIntoTheCacheItself) {
  Graph graph;
  const auto cache = graph.input("cache", AK_F32, {3, 2}),
             rows = graph.input("rows", AK_F32, {1, 2}), at = graph.input("at", AK_I64, {1});
  const auto after = graph.node("scatter_rows", {cache, rows, at});
  graph.output(after);
  graph.output(graph.node("reduce", {graph.node("subtract", {after, cache})}));
  const Network network(context(), graph);
  Floats kept{1, 2, 3, 4, 5, 6}, other(6), change(1);
  const Floats row{10, 20};
  const auto scatter = [&](int64_t position, Floats& into) {
    network.run({Tensor(kept.data(), {3, 2}), Tensor(row.data(), {1, 2}), Tensor(&position, {1})},
                {Tensor(into.data(), {3, 2}), Tensor(change.data(), {1, 1})});
  };
  scatter(0, other);
  EXPECT_THAT(other, ElementsAre(10, 20, 3, 4, 5, 6));
  EXPECT_REFUSED(scatter(3, kept), AK_INVALID_ARGUMENT, "3; expected -3 to 2");
  EXPECT_THAT(kept, ElementsAre(1, 2, 3, 4, 5, 6));
  scatter(1, kept);
  EXPECT_THAT(kept, ElementsAre(1, 2, 10, 20, 5, 6));
  EXPECT_THAT(change, ElementsAre(23));
}

// Fusing the first node into the last would read the state too late.
TEST_P(GraphMemory, AStateIsReadBeforeItIsOverwrittenInWhateverOrderTheNodesCame) {
  Graph graph;
  const auto state = graph.state("state", AK_F32, {2}), x = any_input(graph);
  const auto after = graph.node("write", {state, x});
  graph.output(
      graph.node("subtract", {after, graph.node("abs", {graph.node("identity", {state})})}));
  const Network network(context(), graph);
  Floats kept{1, 2};
  const Floats next{10, 30};
  EXPECT_THAT(results_of(network, {Tensor(kept.data(), {2}), Tensor(next.data(), {2})})[0],
              ElementsAre(9, 28));
  EXPECT_EQ(kept, next);
}

TEST_P(GraphMemory, TensorsMayHaveAnyStridesAndAnOutputMayBeAnInput) {
  Graph graph;
  graph.output(graph.node("negate", {graph.node("transpose", {any_input(graph)})}));
  const Network network(context(), graph);
  Random random(5);
  for (int round = 0; round < 20; ++round) {
    const Operand x = Operand(AK_F32, {5, 7}, any_layout(random), random).fill(random);
    const Operand y(AK_F32, {7, 5}, any_layout(random), random);
    network.run({x.view}, {y.view});
    for_each_index(y.view, [&](const Index& at) { ASSERT_EQ(y.at(at), -x.at({at[1], at[0]})); });
  }
  const Floats square{1, 2, 3, 4};
  const DeviceTensor both(context(), Tensor(square.data(), {2, 2}));
  network.run({both}, {both});
  EXPECT_THAT(fetched(both), ElementsAre(-1, -3, -2, -4));
}

TEST_P(GraphMemory, DeviceTensorsMayMoveFromRunToRun) {
  Graph graph;
  graph.output(graph.node("negate", {any_input(graph)}));
  const Network network(context(), graph);
  Floats counts(12);
  std::iota(counts.begin(), counts.end(), 1.0F);
  const DeviceTensor x(context(), Tensor(counts.data(), {12})), y(context(), AK_F32, {12});
  for (const int64_t at : {0, 0, 0, 1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0}) {
    network.run({x.sliced(0, at, 1)}, {y.sliced(0, 11 - at, 1)});
    EXPECT_THAT(fetched(y.sliced(0, 11 - at, 1)), ElementsAre(-counts[at]));
    context().copy(x, y);
  }
}

TEST(Recordings, AskForCopiesOnlyOfTheTensorsThatKeepMoving) {
  graph::Replays replays;
  for (uint64_t offset = 0; offset < 8; ++offset) {
    EXPECT_EQ(replays.keeps_moving(1), offset > 4);
    EXPECT_EQ(replays.at({{nullptr, 64}, {nullptr, offset}}), nullptr);
  }
  EXPECT_FALSE(replays.keeps_moving(0));
  EXPECT_NE(replays.at({{nullptr, 64}, {nullptr, 7}}), nullptr);
}

TEST_P(GraphMemory, RunsThatAreOnlyEnqueuedFollowEachOther) {
  Graph graph;
  graph.output(graph.node("add", {graph.input("x", AK_F32, {2}), graph.number(1)}));
  const Network network(context(), graph);
  const Floats start{1, 2};
  std::vector<DeviceTensor> steps;
  steps.reserve(10);

  for (int step = 0; step < 10; ++step) steps.emplace_back(context(), Tensor(start.data(), {2}));
  Network::Hooks hooks;
  hooks.only_enqueues = true;
  for (int step = 1; step < 10; ++step) network.run({steps[step - 1]}, {steps[step]}, hooks);
  EXPECT_THAT(results_of(network, {steps.back()}, hooks)[0], ElementsAre(11, 12));
}

// It fills the device, so it needs that to itself.
TEST_P(GraphMemory, RunningOutOfItIsAnErrorThatLeavesTheCacheWhole) {
  if (GetParam().backend != AK_BACKEND_CUDA)
    GTEST_SKIP() << "others may give pages only when they are touched";
  Graph graph;
  const auto cache = graph.state("cache", AK_F32, {2}), x = graph.input("x", AK_F32, {AK_OPEN, 1});
  const auto pairs = graph.node("matmul", {x, graph.node("transpose", {x})});
  const auto total = graph.node("reshape", {graph.node("reduce", {pairs}), graph.list({1})});
  graph.output(graph.node("reduce", {graph.node("write", {cache, total, graph.list({1})})}));
  const Network network(context(), graph);
  const Floats before{5, 6}, ones(32768, 1);
  const DeviceTensor state(context(), Tensor(before.data(), {2}));
  std::vector<DeviceTensor> hoard;
  EXPECT_REFUSED(while (true) hoard.emplace_back(context(), AK_U8, Shape{1 << 30}),
                 AK_OUT_OF_MEMORY, "OUT_OF_MEMORY");
  EXPECT_REFUSED(results_of(network, {state, Tensor(ones.data(), {32768, 1})}), AK_OUT_OF_MEMORY,
                 "OUT_OF_MEMORY");
  hoard.clear();
  EXPECT_EQ(fetched(state), before);
  EXPECT_THAT(results_of(network, {state, Tensor(ones.data(), {3, 1})})[0], ElementsAre(14));
}

TEST_P(GraphMemory, BorrowedConstantsAreReadWhereTheyLieAndLentOnesAreLetGo) {
  const Floats ones(100, 1), twos(100, 2);
  const DeviceTensor borrowed(context(), Tensor(ones.data(), {100}));
  auto lent = std::make_shared<Floats>(100 * 100, 1.0F);
  const std::weak_ptr<Floats> watcher = lent;
  Graph graph;
  const Tensor weights(lent->data(), {100, 100});
  graph.lend("weights", weights, std::move(lent));
  const auto sums = graph.node("matmul", {any_input(graph), graph.node("transpose", {"weights"})});
  graph.output(graph.node("maximum", {sums, graph.constant(borrowed, AK_BORROWED)}));
  NetworkOptions options;
  options.empties_graph = 1;
  const Network network(context(), graph, options);
  EXPECT_TRUE(watcher.expired());
  EXPECT_THAT(results_of(network, {Tensor(ones.data(), {100})})[0], ::testing::Each(100));
  context().copy(Tensor(twos.data(), {100}), borrowed);
  EXPECT_THAT(results_of(network, {Tensor(Floats(100).data(), {100})})[0], ::testing::Each(2));
}

ON_EVERY_TARGET(GraphMemory);

}  // namespace
}  // namespace autokernel::testing
