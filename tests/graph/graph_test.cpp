// Graphs without a framework, so that the sanitizers and every back end see them.
#include <thread>

#include "tests/graph/networks.h"
#include "user_census.h"
#ifdef METAL_STAND_IN
#include "tests/metal/with_stand_in.h"
#endif

namespace autokernel::testing {
namespace {

using Graphs = OnTarget;

Graph negation() {
  Graph graph;
  graph.output(graph.node("negate", {any_input(graph)}));
  return graph;
}

// Values live for random spans, so memory that is reused too early gives a wrong result.
TEST_P(Graphs, GiveWhatTheirNodesDoOneByOneWhileShapesChangeAndThreadsShareThem) {
  struct Step {
    std::string op;
    int64_t other;
  };
  Random random(3);
  for (int round = 0; round < 10; ++round) {
    Graph graph;
    const auto name = [](int64_t value) { return concat("v", value); };
    std::vector<Step> steps;
    while (steps.size() < 20)
      steps.push_back({random.pick({"add", "maximum", "negate", "transpose", "concat"}),
                       random.between(0, static_cast<int64_t>(steps.size()))});
    // Nodes may come in any order.
    for (int64_t i = 19; i >= 0; --i) {
      const auto& [op, other] = steps[i];
      if (op == "concat") {  // Its odd rows.
        graph.add({"slice",
                   {graph.node(op, {name(i), name(other)}), graph.list({1}), graph.list({99}), "",
                    graph.list({2})},
                   {name(i + 1)}});
      } else {
        graph.add({op,
                   op == "add" || op == "maximum" ? Words{name(i), name(other)} : Words{name(i)},
                   {name(i + 1)}});
      }
    }
    graph.input(name(0), AK_F32, {AK_OPEN, AK_OPEN});
    for (const int value : {20, 7}) graph.output(name(value));
    const Network network(context(), graph);
    const auto check_side = [&](int64_t side) {
      std::vector<Floats> values(1, Floats(side * side));
      for (size_t i = 0; i < values[0].size(); ++i)
        values[0][i] = static_cast<float>(i * 7 % 13) - 6;
      for (const auto& [op, other] : steps) {
        const Floats a = values.back(), b = values[other];
        values.emplace_back();
        for (int64_t i = 0; i < side * side; ++i) {
          const int64_t joined = (i / side * 2 + 1) * side + i % side;
          values.back().push_back(op == "add"       ? a[i] + b[i]
                                  : op == "maximum" ? std::max(a[i], b[i])
                                  : op == "negate"  ? -a[i]
                                  : op == "concat"
                                      ? (joined < side * side ? a : b)[joined % (side * side)]
                                      : a[i % side * side + i / side]);
        }
      }
      EXPECT_THAT(results_of(network, {Tensor(values[0].data(), {side, side})}),
                  ElementsAre(values[20], values[7]));
    };
    std::vector<std::thread> threads;
    for (const int64_t side : {0, 3, 20, 20}) threads.emplace_back(check_side, side);
    for (std::thread& thread : threads) thread.join();
  }
}

TEST_P(Graphs, WorkShapesOutBeforeTheKernelsAndReshapeForNothing) {
  Graph graph;
  const auto x = graph.input("x", AK_F32, {1, 1, AK_OPEN, AK_OPEN});
  const auto doubled = graph.node("conv", {x, floats_in(graph, {2, 0}, {1, 1, 1, 2})},
                                  {int_attribute("pad_right", 1)});
  const auto extents = graph.node("shape", {doubled}, {int_attribute("start", 2)});
  const auto rows =
      graph.node("reshape", {doubled, graph.node("multiply", {extents, graph.list({1, 1})})});
  graph.add({"matmul", {rows, floats_in(graph, {1, 10}, {2})}, {"y"}});
  graph.output("y");
  const Network network(context(), graph);
  const Floats pixels{1, 2, 3, 4};
  Words places;
  Network::Hooks hooks;
  hooks.report = [&](const ak_node_report& ran) { places.emplace_back(ran.where); };
  EXPECT_THAT(results_of(network, {Tensor(pixels.data(), {1, 1, 2, 2})}, hooks)[0],
              ElementsAre(42, 86));
  const char* backend = ak_backend_name(GetParam().backend);
  EXPECT_THAT(places, ElementsAre(backend, "plan", "plan", "view", backend));
  EXPECT_THAT(shape_of(network.infer({Tensor(nullptr, AK_F32, {1, 1, 5, 2})})[0]), ElementsAre(5));
  EXPECT_REFUSED(results_of(network, {Tensor(pixels.data(), {1, 1, 1, 3})}), AK_INVALID_ARGUMENT,
                 "matmul node \"y\"");
  EXPECT_THAT(results_of(network, {Tensor(pixels.data(), {1, 1, 1, 2})})[0], ElementsAre(42));
}

// A binding passes the nodes that a change does not reach, so each extent changes alone too.
TEST_P(Graphs, GiveTheSameAfterAnyEarlierShapesAsWhenTheyAreNew) {
  Random random(4);
  for (int round = 0; round < (on_cpu() ? 30 : 2); ++round) {
    Graph graph;
    Words values;
    for (const char* name : {"a", "b", "c"})
      values.push_back(graph.input(name, AK_F32, {AK_OPEN, 4}));
    const auto any = [&] {
      return values[random.between(0, static_cast<int64_t>(values.size()) - 1)];
    };
    const auto rows_of = [&](const std::string& x) {
      return graph.node("shape", {x}, {int_attribute("end", 1)});
    };
    const std::vector<std::function<std::string()>> makers{
        [&] { return graph.node("concat", {any(), any()}); },
        [&] { return graph.node("negate", {any()}); },
        [&] {
          return graph.node("slice", {any(), graph.list({0}),
                                      random.one_in(2) ? graph.list({2}) : rows_of(any())});
        },
        [&] {
          return graph.node("matmul", {any(), floats_in(graph, random_floats(random, 16), {4, 4})});
        },
        [&] { return graph.node("add", {any(), graph.node("reduce", {any(), graph.list({0})})}); },
        [&] { return graph.node("subtract", {any(), graph.node("cast", {rows_of(any())})}); },
        [&] {
          return graph.node("reshape", {graph.node("transpose", {any()}), graph.list({-1, 4})});
        }};
    while (values.size() < 25) values.push_back(makers[random.between(0, 6)]());
    for (const std::string& output : {values.back(), any(), any(), any()}) graph.output(output);
    const Network network(context(), graph);
    const Floats elements = random_floats(random, 200);
    std::vector<Tensor> inputs(3, Tensor(elements.data(), {3, 4}));
    for (int run = 0; run < 25 && !HasFailure(); ++run) {
      inputs[random.between(0, 2)] =
          Tensor(&elements[run], {random.between(0, random.one_in(3) ? 2 : 30), 4});
      EXPECT_EQ(results_of(network, inputs), results_of(Network(context(), graph), inputs));
    }
  }
}

TEST_P(Graphs, TakeAShapeFromAnInputsElements) {
  Graph graph;
  const auto count = graph.node("add", {graph.input("count", AK_I64, {1}), graph.list({1})});
  graph.output(
      graph.node("cast", {graph.node("range", {graph.list({0}), count, graph.list({1})})}));
  const Network network(context(), graph);
  for (const int64_t given : {2, 0, 2, 1}) {
    const DeviceTensor on_device(context(), Tensor(&given, {1}));
    for (const Tensor& input : {Tensor(&given, {1}), Tensor(on_device)})
      EXPECT_EQ(results_of(network, {input})[0].back(), static_cast<float>(given));
  }
}

TEST_P(Graphs, CallAUsersOpWithSeveralOutputs) {
  Graph graph;
  graph.add({"",
             {graph.input("values", AK_U8, {AK_OPEN})},
             {"counts", "total"},
             {},
             "",
             user_census_op(),
             {AK_I32, AK_I32}});
  for (const char* name : {"counts", "total"}) graph.output(graph.node("cast", {name}));
  const std::vector<uint8_t> values{1, 2, 250};
  Floats counts(16);
  std::tie(counts[0], counts[15]) = std::pair(2.0F, 1.0F);
  EXPECT_THAT(results_of(Network(context(), graph), {Tensor(values.data(), {3})}),
              ElementsAre(counts, Floats{253}));
}

TEST_P(Graphs, RefuseAnIndexPastItsAxis) {
  Graph graph;
  graph.output(
      graph.node("gather", {floats_in(graph, {5, 6, 7}, {3}), any_input(graph, "i", AK_I64)}));
  const Network network(context(), graph);
  std::array<int64_t, 2> indices{-3, 2};
  EXPECT_THAT(results_of(network, {Tensor(indices.data(), {2})})[0], ElementsAre(5, 7));
  indices[1] = int64_t{1} << 32;
  EXPECT_REFUSED(results_of(network, {Tensor(indices.data(), {2})}), AK_INVALID_ARGUMENT,
                 "an index is 4294967296");
}

TEST_P(Graphs, RefuseAnIndexThatAKernelMadeAndThenGoOn) {
  Graph graph;
  const auto indices = graph.node("cast", {any_input(graph)}, {string_attribute("to", "i64")});
  graph.output(graph.node("gather", {floats_in(graph, {5, 6, 7}, {3}), indices}));
  const Network network(context(), graph);
  float index = 0;
  for (int round = 0; round < 4; ++round) {
    index = 3;
    EXPECT_REFUSED(results_of(network, {Tensor(&index, {1})}), AK_INVALID_ARGUMENT,
                   "an index is 3");
    index = -2;
    EXPECT_THAT(results_of(network, {Tensor(&index, {1})})[0], ElementsAre(6));
  }
}

TEST_P(Graphs, StopWhenTheRunIsCancelled) {
  const float one = 1;
  float result = 0;
  Network::Hooks hooks;
  hooks.is_cancelled = [] { return true; };
  EXPECT_REFUSED(
      Network(context(), negation()).run({Tensor(&one, {})}, {Tensor(&result, {})}, hooks),
      AK_UNAVAILABLE, "cancelled");
  EXPECT_EQ(result, 0);
}

#ifdef METAL_STAND_IN
class FailingGpu : public WithStandIn {
 protected:
  FailingGpu() { falling_back_.fallback = cpu_.get(); }

  const Context cpu_{ContextOptions(AK_BACKEND_CPU)};
  NetworkOptions falling_back_;
};

TEST_F(FailingGpu, LeavesTheWholeRunToTheCpuOnlyIfThatIsAllowed) {
  const float one = 1;
  float result = 0;
  const auto run = [&](const NetworkOptions& options) {
    return Network(Context(only_metal()), negation(), options)
        .run({Tensor(&one, {})}, {Tensor(&result, {})});
  };
  metal().dispatches_fail = true;
  EXPECT_REFUSED(run({}), AK_DEVICE_ERROR, "GPU Timeout");
  EXPECT_THAT(run(falling_back_), ::testing::HasSubstr("GPU Timeout"));
  EXPECT_EQ(result, -1);
}

TEST_F(FailingGpu, TakesTensorsThatAreOnTheDeviceToTheCpuAndBack) {
  const Context gpu(only_metal());
  float value = 3;
  const DeviceTensor x(gpu, Tensor(&value, {1})), y(gpu, AK_F32, {1});
  Graph graph;
  graph.output(graph.node("negate", {graph.input("x", AK_F32, {1})}));
  metal().pattern = "kernel void";
  metal().replacement = "no kernel";
  EXPECT_THAT(Network(gpu, graph, falling_back_).run({x}, {y}),
              ::testing::HasSubstr("the C++ compiler failed"));
  gpu.copy(y, Tensor(&value, {1}));
  EXPECT_EQ(value, -3);
}
#endif

ON_EVERY_TARGET(Graphs);

}  // namespace
}  // namespace autokernel::testing
