#include "tests/graph/networks.h"

namespace autokernel::testing {
namespace {

// Each node's result can be made an output, which keeps it from being fused.
class Fusions : public OnTarget {
 protected:
  std::string node(const char* op, Words inputs, std::vector<ak_attribute> attributes = {}) {
    return results_.emplace_back(graph_.node(op, std::move(inputs), std::move(attributes)));
  }

  std::string input(const Shape& shape) {
    inputs_.emplace_back(
        elements_
            .emplace_back(random_floats(random_, element_count(Tensor(nullptr, AK_F32, shape))))
            .data(),
        shape);
    return graph_.input(graph_.new_name("input"), AK_F32, Shape(shape.size(), AK_OPEN));
  }

  std::string constant(const Shape& shape) {
    return floats_in(graph_, random_floats(random_, element_count(Tensor(nullptr, AK_F32, shape))),
                     shape);
  }

  std::string number(float value) { return graph_.number(value); }

  // Checks the last node's result against that of the nodes one by one, and starts a new graph.
  Words fused_kernels() {
    graph_.output(results_.back());
    const Network fused(context(), graph_);
    for (const std::string& result : results_) graph_.output(result);
    const Floats expected = results_of(Network(context(), graph_), inputs_)[0];
    EXPECT_THAT(results_of(fused, inputs_)[0],
                ::testing::Pointwise(::testing::NanSensitiveFloatNear(1e-4F), expected));
    Words kernels = kernels_of(fused, inputs_);
    graph_ = Graph();
    results_.clear();
    inputs_.clear();
    return kernels;
  }

  Random random_{8};
  Graph graph_;

 private:
  Words results_;
  std::vector<Floats> elements_;
  std::vector<Tensor> inputs_;
};

TEST_P(Fusions, EachActivationAndAScaleJoinAMatmulOrAConvolution) {
  const std::vector<std::function<void(const std::string&, const Shape&)>> activations{
      [&](auto& x, auto&) { node("clamp", {x, number(0), number(6)}); },
      [&](auto& x, auto&) { node("gelu", {x}); },
      [&](auto& x, auto&) { node("gelu_tanh", {x}); },
      [&](auto& x, auto&) {
        node("multiply", {x, node("sigmoid", {node("multiply", {number(1.702F), x})})});
      },
      [&](auto& x, auto&) { node("multiply", {x, node("sigmoid", {x})}); },
      [&](auto& x, auto&) {
        node("multiply", {node("hard_sigmoid", {x, number(1.0F / 6), number(0.5F)}), x});
      },
      [&](auto& x, auto&) {
        node("divide",
             {node("multiply",
                   {x, node("clamp", {node("add", {x, number(3)}), number(0), number(6)})}),
              number(6)});
      },
      [&](auto& x, auto&) { node("leaky_relu", {x, number(0.1F)}); },
      [&](auto& x, auto& channels) { node("leaky_relu", {x, constant(channels)}); }};
  for (const auto& activate : activations) {
    for (const bool is_conv : {false, true}) {
      const Shape channels = is_conv ? Shape{5, 1, 1} : Shape{5};
      const auto sums =
          is_conv ? node("conv", {input({1, 3, 4, 4}), constant({5, 3, 2, 2}), constant({5})})
                  : node("matmul", {input({4, 3}), constant({3, 5})});
      const auto scaled =
          node("subtract", {node("multiply", {constant(channels), sums}), constant(channels)});
      activate(node("add", {input(is_conv ? Shape{1, 5, 3, 3} : Shape{4, 5}), scaled}), channels);
      // An image is then copied to the caller's order.
      EXPECT_EQ(fused_kernels(), is_conv ? (Words{"conv", "strided_copy"}) : Words{"gemm"});
    }
  }
}

TEST_P(Fusions, AMatmulAndAllOfItsEpilogueAreOneKernel) {
  const auto weights = constant({3, 3});  // Two nodes share them, so the scale cannot go into them.
  const auto scaled = node("multiply", {node("matmul", {input({4, 3}), weights}), constant({3})});
  const auto norm =
      node("batch_norm",
           {node("matmul", {node("leaky_relu", {scaled, constant({3})}), weights}), constant({3}),
            constant({3}), constant({3}), floats_in(graph_, {1, 2, 3}, {3})});
  node("multiply", {norm, node("sigmoid", {norm})});
  EXPECT_THAT(fused_kernels(), ElementsAre("gemm", "gemm"));
}

TEST_P(Fusions, OnACpuSqueezeAndExciteGatesTheWeightsOfALargeImage) {
  for (const int64_t side : {2, 7}) {
    const auto gates = node("sigmoid", {input({2, 6, 1, 1})});
    const auto sums = node(
        "conv", {node("multiply", {gates, input({2, 6, side, side})}), constant({16, 6, 1, 1})});
    node("add", {node("multiply", {sums, constant({16, 1, 1})}), input({2, 16, side, side})});
    const Words kernels = fused_kernels();
    EXPECT_EQ(std::count(kernels.begin(), kernels.end(), "binary"),
              GetParam().backend == AK_BACKEND_CPU ? 1 : 0);
  }
}

TEST_P(Fusions, AttentionThatZeroesMaskedRowsAsOnnxExpandsItIsOneKernel) {
  constexpr float kOut = -HUGE_VALF;
  const auto mask =
      node("add", {floats_in(graph_, {0, kOut, 0, kOut, kOut, kOut}, {2, 3}), input({2, 3})});
  const auto scores = node("add", {node("matmul", {input({1, 2, 4}), input({1, 4, 3})}), mask});
  const auto largest = node("reduce", {mask, graph_.list({-1})},
                            {string_attribute("function", "max"), int_attribute("keep_axes", 1)});
  const auto weights =
      node("where", {node("equal", {largest, number(kOut)}), number(0), node("softmax", {scores})});
  node("matmul", {weights, input({1, 3, 4})});
  EXPECT_THAT(fused_kernels(), ElementsAre("add", "attention"));
}

TEST_P(Fusions, AttentionTakesABiasAndAMaskAsTheirSum) {
  const auto scores =
      node("divide", {node("matmul", {input({2, 3, 4, 8}), input({2, 3, 8, 5})}), number(3)});
  const auto biased = node("add", {node("add", {scores, input({3, 4, 5})}), input({2, 1, 1, 5})});
  node("matmul", {node("softmax", {biased}), input({2, 3, 5, 8})});
  EXPECT_THAT(fused_kernels(), ElementsAre("add", "attention"));
}

TEST_P(Fusions, PartsRunOneByOneWhereTheShapesDoNotSuitTheWhole) {
  node("gelu", {node("add", {node("matmul", {input({1, 3}), constant({3, 5})}), input({4, 5})})});
  EXPECT_THAT(fused_kernels(), ElementsAre("gemm", "add", "unary"));
  node("leaky_relu", {node("matmul", {input({5, 3}), constant({3, 5})}), constant({5, 1})});
  EXPECT_THAT(fused_kernels(), ElementsAre("gemm", "elementwise"));
}

TEST_P(Fusions, AnyChainOfElementwiseNodesIsOnePass) {
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    const Words sources{input({3, 1, 17}), input({5, 1}), input({}), constant({17})};
    Words values{node("add", {sources[0], sources[1]})};
    for (int64_t left = random_.between(1, 10); left > 0; --left) {
      const Words& from = random_.one_in(2) ? sources : values;
      const std::string x = values.back(),
                        y = from[random_.between(0, static_cast<int64_t>(from.size()) - 1)];
      const int64_t kind = random_.between(0, 3);
      values.push_back(
          kind == 0   ? node(random_.pick({"tanh", "sin", "cos", "abs", "negate", "erf"}), {x})
          : kind == 1 ? node("where", {node("greater", {sources[0], sources[1]}), x, y})
                      : node(random_.pick({"add", "subtract", "minimum", "maximum"}), {x, y}));
    }
    EXPECT_THAT(fused_kernels(), ElementsAre("elementwise"));
  }
}

TEST_P(Fusions, AChainTooLongForOneProgramTakesFew) {
  std::string x = input({40});
  for (int i = 0; i < 50; ++i) x = node("sin", {node("add", {x, input({40})})});
  EXPECT_LE(fused_kernels().size(), 9U);
}

TEST_P(Fusions, NodesThatDoTheSameRunOnce) {
  const auto x = input({3, 4});
  const auto sums = [&](int64_t axis) { return node("reduce", {x, graph_.list({axis})}); };
  node("where", {node("less", {sums(0), sums(1)}), sums(0), sums(1)});
  EXPECT_THAT(fused_kernels(), ElementsAre("reduce", "reduce", "elementwise"));
}

TEST_P(Fusions, ConcatsInputsAreWrittenStraightIntoItsResult) {
  const auto x = input({2, 4});
  const auto first = node("tanh", {x}), second = node("matmul", {first, constant({4, 3})});
  const ak_attribute across = int_attribute("axis", 1);
  node("concat", {node("concat", {first, second}, {across}), node("softmax", {second})}, {across});
  EXPECT_THAT(fused_kernels(), ElementsAre("unary", "gemm", "softmax"));
}

TEST_P(Fusions, AListThatGrowsByOnePartAtATimeIsNeverCopied) {
  Words parts{node("tanh", {input({2, 4})}), node("exp", {input({2, 4})})};
  const auto joined = [&] { return node("concat", parts, {int_attribute("axis", 1)}); };
  for (int layer = 0; layer < 3; ++layer) parts.push_back(node("softmax", {joined()}));
  joined();
  EXPECT_THAT(fused_kernels(), ElementsAre("unary", "unary", "softmax", "softmax", "softmax"));
}

TEST_P(Fusions, AttentionReadsRepeatedHeadsWhereTheyLie) {
  const auto repeated = [&] {
    return node("reshape",
                {node("broadcast", {input({1, 2, 1, 6, 8}), graph_.list({1, 2, 3, 6, 8})}),
                 graph_.list({1, 6, 6, 8})});
  };
  const auto keys =
      node("multiply", {node("transpose", {repeated(), graph_.list({0, 1, 3, 2})}), number(0.5F)});
  const auto mask = floats_in(graph_, {0, -HUGE_VALF}, {2, 1});
  const auto weights =
      node("softmax", {node("add", {node("matmul", {input({1, 6, 2, 8}), keys}), mask})});
  node("matmul", {node("where", {node("is_nan", {weights}), number(0), weights}), repeated()});
  EXPECT_THAT(fused_kernels(), ::testing::IsSubsetOf({"attention", "strided_copy"}));
}

TEST_P(Fusions, AConstantMaskGivesWhatTheSameMaskDoesAsAnInput) {
  constexpr int64_t kKeys = 6;
  for (int round = 0; round < 24; ++round) {
    const int64_t rows = random_.pick({1, 4, 6}), ahead = random_.pick({0, 0, 1, 9}),
                  window = random_.pick({2, 9, 9});
    Floats mask;
    for (int64_t i = 0; i < 2 * rows * kKeys; ++i) {
      const int64_t before = i / kKeys % rows + kKeys - rows - i % kKeys;
      mask.push_back(before >= -ahead && before < window ? 0 : -HUGE_VALF);
    }
    if (random_.one_in(4)) mask[mask.size() - 2] = 1;
    const Shape shape{2, rows, kKeys};
    const Floats data = random_floats(random_, 2 * kKeys * 8);
    const std::vector<Tensor> inputs{Tensor(data.data(), {2, rows > 1 ? rows : 3, 8}),
                                     Tensor(data.data(), {2, kKeys, 8}),
                                     Tensor(mask.data(), shape)};
    Graph graph;
    const auto open = [&](const char* name) {
      return graph.input(name, AK_F32, Shape(3, AK_OPEN));
    };
    const std::string query = open("query"), cache = open("cache");
    for (const std::string& each : {open("mask"), floats_in(graph, mask, shape)})
      graph.output(graph.node("attention", {query, cache, cache, each}));
    const auto results = results_of(Network(context(), graph), inputs);
    EXPECT_THAT(results[1], ::testing::Pointwise(::testing::FloatNear(1e-5F), results[0]));
  }
}

ON_EVERY_TARGET(Fusions);

}  // namespace
}  // namespace autokernel::testing
