#include "tests/graph/networks.h"

namespace autokernel::testing {
namespace {

class BadGraphs : public ::testing::Test {
 protected:
  // Why a graph of these nodes, whose output is "y", is refused.
  std::string refusal_of(const std::vector<Graph::Node>& nodes) const {
    const Error error = error_from([&] {
      Graph graph;
      graph.input("x", AK_F32, {2, 3});
      graph.input("i", AK_I32, {AK_OPEN});
      graph.state("s", AK_F32, {2, 3});
      for (const Graph::Node& node : nodes) graph.add(node);
      graph.output("y");
      const Network network(cpu_, graph);
    });
    EXPECT_EQ(error.status(), AK_INVALID_ARGUMENT) << error.what();
    return error.what();
  }

  const Context cpu_{ContextOptions(AK_BACKEND_CPU)};
};

TEST_F(BadGraphs, GetAnErrorThatNamesTheNode) {
  const std::vector<std::pair<std::vector<Graph::Node>, const char*>> cases{
      {{{"exp", {"b"}, {"y"}}, {"abs", {"b"}, {"a"}}, {"sin", {"a"}, {"b"}}},
       "sin node \"b\": it is in a cycle"},
      {{{"add", {"x", "z"}, {"y"}, {}, "sum"}}, "add node \"sum\": nothing gives its input \"z\""},
      {{{"exp", {"x"}, {"z"}}}, "nothing gives the output \"y\""},
      {{{"exp", {"i"}, {"y"}}}, "exp node \"y\": \"i\" has type i32"},
      {{{"conv", {"x", "x"}, {"y"}}}, "conv node \"y\": \"x\" has rank 2; expected 4"},
      {{{"softmax", {"x"}, {"y"}, {int_attribute("axis", 2)}}},
       "softmax node \"y\": there is no axis 2"},
      {{{"softmax", {"x"}, {"y"}, {int_attribute("axes", 0)}}},
       "softmax node \"y\": there is no attribute \"axes\""},
      {{{"relu6", {"x"}, {"y"}}}, "relu6 node \"y\": there is no op"},
      {{{"add", {"x"}, {"y"}}}, "add node \"y\": got 1 inputs; expected 2"},
      {{{"exp", {"x"}, {"y"}}, {"abs", {"x"}, {"y"}}},
       "abs node \"y\": there is a value \"y\" already"},
      {{{"write", {"x", "s"}, {"y"}}}, "write node \"y\": \"x\" is not a state"},
      {{{"write", {"s", "x"}, {"y"}}, {"write", {"s", "x"}, {"z"}}},
       "write node \"z\": another node writes \"s\" too"},
      {{{"transpose", {"s"}, {"y"}}, {"write", {"s", "x"}, {"z"}}},
       "write node \"z\": it overwrites the output \"y\""},
      {{{"write", {"s", "x"}, {"z"}}, {"add", {"s", "z"}, {"y"}}}, "is in a cycle"}};
  for (const auto& [nodes, expected] : cases)
    EXPECT_THAT(refusal_of(nodes), ::testing::HasSubstr(expected));
}

TEST_F(BadGraphs, OfFixedShapesAreRefusedWhenTheyAreCompiled) {
  Graph graph;
  graph.add({"matmul", {graph.input("x", AK_F32, {2, 3}), "x"}, {"y"}});
  graph.output("y");
  EXPECT_REFUSED(Network(cpu_, graph), AK_INVALID_ARGUMENT,
                 "matmul node \"y\": b has shape (2, 3)");
}

TEST_F(BadGraphs, BadTensorsLeaveTheOutputUntouched) {
  Graph graph;
  graph.add({"negate", {graph.input("x", AK_F32, {AK_OPEN, 2})}, {"y"}});
  graph.output("y");
  const Network network(cpu_, graph);
  const Floats ones(4, 1);
  Floats result(4, 7);
  const Tensor x(ones.data(), {2, 2}), y(result.data(), {2, 2});
  EXPECT_REFUSED(network.run({x, x}, {y}), AK_INVALID_ARGUMENT, "got 2 inputs; expected 1");
  EXPECT_REFUSED(network.run({Tensor(ones.data(), {4})}, {y}), AK_INVALID_ARGUMENT,
                 "\"x\" has shape (4); expected (-1, 2)");
  EXPECT_REFUSED(network.run({Tensor(ones.data(), AK_I32, {2, 2})}, {y}), AK_INVALID_ARGUMENT,
                 "\"x\" has type i32");
  EXPECT_REFUSED(network.run({Tensor(nullptr, AK_F32, {2, 2})}, {y}), AK_INVALID_ARGUMENT,
                 "\"x\" has no data");
  EXPECT_REFUSED(network.run({x}, {y.sliced(0, 0, 1)}), AK_INVALID_ARGUMENT,
                 "expected f32 of shape (2, 2)");
  EXPECT_THAT(result, ::testing::Each(7));
}

// Nothing may recurse over the nodes.
TEST_F(BadGraphs, AVeryLongOneIsNotAmongThem) {
  Graph graph;
  std::string x = graph.input("x", AK_F32, {AK_OPEN});
  for (int i = 0; i < 5000; ++i)
    x = graph.node("negate", {graph.node("reshape", {x, graph.node("shape", {x})})});
  graph.output(x);
  const float three = 3;
  EXPECT_THAT(results_of(Network(cpu_, graph), {Tensor(&three, {1})})[0], ElementsAre(3));
}

}  // namespace
}  // namespace autokernel::testing
