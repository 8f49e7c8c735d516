// Ops that exporters leave in pieces.
#include "src/graph/fusion.h"

namespace autokernel::graph {
namespace {

using Whole = std::optional<Node>;

struct Recipe {
  Pattern pattern;
  Whole (*whole)(const Match&);
  Lowering lower = nullptr;  // By default, that of the whole's op.
};

// Of an opset that has all of these ops.
Node node_of(const char* name, std::vector<int> inputs,
             std::map<std::string, Attribute> attributes = {}) {
  return {"", name, 24, nullptr, std::move(inputs), {}, {}, std::move(attributes)};
}

Pattern mul(Pattern a, Pattern b) { return op("Mul", {std::move(a), std::move(b)}); }
Pattern add(Pattern a, Pattern b) { return op("Add", {std::move(a), std::move(b)}); }

Pattern over(const Pattern& a, double divisor) {
  return first_of({op("Div", {a, number(divisor)}), mul(a, number(1 / divisor))});
}

// x (1 + curve) / 2, in any order.
Pattern gated(const Pattern& curve) {
  const Pattern x = any("x"), gate = add(curve, number(1));
  return first_of({over(mul(gate, x), 2), mul(gate, over(x, 2)), mul(over(gate, 2), x)});
}

Pattern tanh_gelu() {
  const Pattern x = any("x");
  const Pattern cube = first_of({op("Pow", {x, number(3)}), mul(mul(x, x), x)});
  return gated(
      op("Tanh", {mul(add(mul(cube, number(0.044715)), x), number(M_2_SQRTPI * M_SQRT1_2))}));
}

Whole hard_swish(const Match& match) {
  const Node& gate = match.writer("Gate");
  if (std::fabs(gate.get("alpha", 0.2F) * 6 - 1) > 4e-6 || gate.get("beta", 0.5F) != 0.5F)
    return {};
  return node_of("HardSwish", {match["x"]});
}

Pattern layer_norm_pieces() {
  const Pattern x = any("x"), centred = op("Sub", {x, named("Mean", op("ReduceMean", {x}))});
  const Pattern squares = first_of({op("Pow", {centred, number(2)}), mul(centred, centred)});
  const Pattern deviation =
      op("Sqrt", {add(named("Variance", op("ReduceMean", {squares})), scalar("epsilon"))});
  const Pattern normal =
      first_of({op("Div", {centred, deviation}), mul(centred, op("Reciprocal", {deviation}))});
  const Pattern scaled = first_of({mul(normal, constant("scale")), normal});
  return first_of({add(scaled, constant("bias")), scaled});
}

// Empty unless it keeps them, and they are constants.
Shape axes_of(const Graph& graph, const Node& mean) {
  if (mean.integer("keepdims", 1) == 0) return {};
  if (!mean.has_input(1)) return mean.get("axes", Shape{});
  const std::optional<Array>& list = graph.values[mean.inputs[1]].data;
  return list ? integers_in(*list) : Shape{};
}

Whole layer_norm(const Match& match) {
  const Graph& graph = match.links->graph;
  const Shape axes = axes_of(graph, match.writer("Mean"));
  if (axes.empty() || axes != axes_of(graph, match.writer("Variance"))) return {};
  return node_of("LayerNormalization", {match["x"], match["scale"], match["bias"]},
                 {{"axes", axes}, {"epsilon", *number_in(graph, match["epsilon"])}});
}

Pattern attention_pieces(bool with_scaled_factors) {
  const auto factor = [=](const char* name, const char* scale) {
    return with_scaled_factors ? first_of({mul(any(name), scalar(scale)), any(name)}) : any(name);
  };
  const Pattern product =
      op("MatMul", {factor("query", "query_scale"), factor("key", "key_scale")});
  const Pattern scaled =
      first_of({op("Div", {product, any("divisor")}), mul(product, any("factor")), product});
  const Pattern weights = op("Softmax", {first_of({add(scaled, any("mask")), scaled})});
  return op("MatMul", {named("Weights", weights), any("value")});
}

Whole attention(const Match& match) {
  const Node& softmax = match.writer("Weights");
  return node_of("Attention",
                 {match["query"], match["key"], match["value"], match["mask"], match["divisor"],
                  match["factor"], match["query_scale"], match["key_scale"]},
                 {{"axis", softmax.integer("axis", softmax.version < 13 ? 1 : -1)}});
}

const std::vector<Recipe>& recipes() {
  static const Pattern x = any("x");
  static const std::vector<Recipe> all{
      {gated(op("Erf", {over(x, M_SQRT2)})),
       [](const Match& m) -> Whole { return node_of("Gelu", {m["x"]}); }},
      {tanh_gelu(),
       [](const Match& m) -> Whole {
         return node_of("Gelu", {m["x"]}, {{"approximate", std::string("tanh")}});
       }},
      {mul(op("Sigmoid", {x}), x),
       [](const Match& m) -> Whole { return node_of("Swish", {m["x"]}); }},
      {mul(named("Gate", op("HardSigmoid", {x})), x), hard_swish},
      {layer_norm_pieces(), layer_norm},
      {attention_pieces(true), attention, lower_attention},
      {attention_pieces(false), attention, lower_attention}};
  return all;
}

}  // namespace

std::vector<Fusion> recognised_in(const Links& links) {
  const Graph& graph = links.graph;
  std::vector<Fusion> found;
  std::vector<bool> taken(graph.nodes.size());
  // From the end, so that the longest form of each is found.
  for (int last = static_cast<int>(graph.nodes.size()) - 1; last >= 0; --last) {
    const Node& node = graph.nodes[last];
    for (const Recipe& recipe : recipes()) {
      Match match{&links};
      if (taken[last] || !node.has_output(0) || !recipe.pattern(match, node.outputs[0]) ||
          !match.is_closed() || std::any_of(match.nodes.begin(), match.nodes.end(), [&](int part) {
            return taken[part];
          })) {
        continue;
      }
      Whole whole = recipe.whole(match);
      if (!whole) continue;
      whole->outputs = node.outputs;
      for (const int part : match.nodes) taken[part] = true;
      found.push_back({*whole,
                       recipe.lower != nullptr ? recipe.lower : rule_for(graph, *whole).lower,
                       match.nodes, last, match.least_rank});
    }
  }
  return found;
}

}  // namespace autokernel::graph
