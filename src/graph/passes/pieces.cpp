// Ops that exporters leave in pieces.
#include "src/graph/passes/passes.h"
#include "src/graph/passes/pattern.h"

namespace autokernel::graph {
namespace {

using Whole = std::optional<Node>;

struct Recipe {
  Pattern pattern;
  Whole (*whole)(const Match&);
};

Node whole_of(const char* name, std::vector<int> inputs,
              std::initializer_list<ak_attribute> attributes = {}) {
  Node node = node_of(name, std::move(inputs), {}, kAbsent);
  for (const ak_attribute& attribute : attributes) set_attribute(node, attribute);
  return node;
}

Pattern mul(Pattern a, Pattern b) { return op("multiply", {std::move(a), std::move(b)}); }
Pattern add(Pattern a, Pattern b) { return op("add", {std::move(a), std::move(b)}); }

Pattern over(const Pattern& a, double divisor) {
  return first_of({op("divide", {a, number(divisor)}), mul(a, number(1 / divisor))});
}

// x (1 + curve) / 2, in any order.
Pattern gated(const Pattern& curve) {
  const Pattern x = any("x"), gate = add(curve, number(1));
  return first_of({over(mul(gate, x), 2), mul(gate, over(x, 2)), mul(over(gate, 2), x)});
}

Pattern tanh_gelu() {
  const Pattern x = any("x");
  const Pattern cube = first_of({op("power", {x, number(3)}), mul(mul(x, x), x)});
  const Pattern cubic = number(0.044715), gain = number(M_2_SQRTPI * M_SQRT1_2);
  const Pattern factored = mul(mul(x, gain), add(mul(mul(x, cubic), x), number(1)));
  return gated(op("tanh", {first_of({mul(add(mul(cube, cubic), x), gain), factored})}));
}

Pattern hard_swish_pieces() {
  const Pattern x = any("x"), ramp = op("clamp", {add(x, number(3)), number(0), number(6)});
  return first_of({mul(op("hard_sigmoid", {x, number(1.0 / 6), number(0.5)}), x),
                   over(mul(ramp, x), 6), mul(over(ramp, 6), x)});
}

// x / sqrt(mean(x x) + epsilon), and any scale.
Pattern over_its_rms(const Pattern& x) {
  const Pattern squares = first_of({op("power", {x, number(2)}), mul(x, x)});
  const Pattern mean = named("MeanSquare", op("reduce", {squares, constant("axes")}));
  const Pattern root = op("sqrt", {add(mean, scalar("epsilon"))});
  const Pattern normal =
      first_of({op("divide", {x, root}), mul(x, op("divide", {number(1), root}))});
  return first_of({mul(normal, weights("scale")), normal});
}

Pattern layer_norm_pieces() {
  const Pattern x = any("x");
  const Pattern scaled =
      over_its_rms(op("subtract", {x, named("Mean", op("reduce", {x, constant("mean_axes")}))}));
  return first_of({add(scaled, weights("bias")), scaled});
}

Whole norm(const Match& match) {
  const Graph& graph = match.links->graph;
  const auto is_mean = [&](const char* name, const char* axes) {
    return match.writer(name).text("function") == "mean" &&
           match.writer(name).integer("keep_axes") != 0 &&
           integers_in(*graph.values[match[axes]].data) ==
               integers_in(*graph.values[match["axes"]].data);
  };
  const bool is_centred = match["Mean"] != kAbsent;
  if (!is_mean("MeanSquare", "axes") || (is_centred && !is_mean("Mean", "mean_axes"))) return {};
  return whole_of(is_centred ? "layer_norm in pieces" : "rms_norm in pieces",
                  {match["x"], match["scale"], match["bias"], match["axes"]},
                  {float_attribute("epsilon", *number_in(graph, match["epsilon"]))});
}

// Grouped-query attention repeats each head by a broadcast and a reshape, which would copy it.
Pattern repeated(const char* before, const char* after) {
  const Pattern is_broadcast = [](Match& match, int value) {
    Match apart{match.links};
    return op("broadcast", {})(apart, value);
  };
  return named(after, op("reshape", {named(before, is_broadcast)}));
}

Pattern attention_pieces(bool scales_factors, bool repeats_heads) {
  const auto factor = [=](const Pattern& tensor, const char* scale) {
    return scales_factors ? first_of({mul(tensor, scalar(scale)), tensor}) : tensor;
  };
  const Pattern key =
      repeats_heads ? op("transpose", {repeated("key", "Keys"), constant("key_axes")}) : any("key");
  const Pattern scores = named(
      "Scores", op("matmul", {factor(any("query"), "query_scale"), factor(key, "key_scale")}));
  const Pattern scaled =
      first_of({op("divide", {scores, any("divisor")}), mul(scores, any("factor")), scores});
  const Pattern softmax =
      named("Softmax", op("softmax", {first_of({add(scaled, any("mask")), scaled})}));
  // Rows that are masked whole are zeroed, after either test.
  const Pattern largest = named("Largest", op("reduce", {any("mask"), constant("mask_axes")}));
  const Pattern is_empty_row =
      first_of({op("is_nan", {softmax}), op("equal", {largest, number(-HUGE_VAL)})});
  const Pattern weights =
      first_of({op("where", {is_empty_row, named("zero", number(0)), softmax}), softmax});
  return op("matmul", {named("Weights", weights),
                       repeats_heads ? repeated("value", "Values") : any("value")});
}

Whole attention(const Match& match) {
  const Graph& graph = match.links->graph;
  for (const Node* matmul : {&match.writer("Scores"), &graph.nodes[match.nodes.back()]}) {
    if (matmul->has_input(kBias) || !same_type(graph.values[matmul->inputs[kWeights]].type, AK_F32))
      return {};
  }
  if (match["Largest"] != kAbsent) {
    const Node& largest = match.writer("Largest");
    const int masked = match.links->writers[match.writer("Softmax").inputs[0]];
    if (largest.text("function") != "max" || largest.integer("keep_axes") == 0 ||
        integers_in(*graph.values[match["mask_axes"]].data) != Shape{-1} ||
        !graph.nodes[masked].op->is("add"))
      return {};
  }
  const bool repeats_heads = match["Keys"] != kAbsent;
  return whole_of(
      "attention in pieces",
      {match["query"], match["key"], match["value"], match["mask"], kAbsent, kAbsent,
       match["divisor"], match["factor"], match["query_scale"], match["key_scale"],
       match["key_axes"]},
      {int_attribute("keys", match[repeats_heads ? "Keys" : "key"]),
       int_attribute("values", match[repeats_heads ? "Values" : "value"]),
       int_attribute("scores", match["Scores"]), int_attribute("weights", match["Weights"]),
       match.writer("Softmax").attribute("axis"),
       int_attribute("zero_empty_rows", match["zero"] != kAbsent ? 1 : 0)});
}

Whole attention_of_repeated_heads(const Match& match) {
  const Node& last = match.links->graph.nodes[match.nodes.back()];
  Node whole =
      whole_of("attention of repeated heads", last.inputs,
               {int_attribute("keys", match["Keys"]), int_attribute("values", match["Values"])});
  for (const ak_attribute& attribute : last.attributes) set_attribute(whole, attribute);
  whole.inputs[1] = match["key"], whole.inputs[2] = match["value"];
  return whole;
}

// Only of the results of two matmuls, or two parts of one: elsewhere, a chain or an epilogue does
// as well.
Whole gated_activation(const Match& match) {
  for (const char* name : {"x", "up"}) {
    if (match.links->writers[match[name]] == kAbsent) return {};
    const Operator* source = match.writer(name).op;
    if (source == nullptr || !(source->is("matmul") || source->is("block_matmul") ||
                               source->is("split") || source->is("slice")))
      return {};
  }
  const Operator& function = *match.writer("Gate").op;
  return whole_of("gated activation", {match["x"], match["up"]},
                  {string_attribute("function", function.is("swish") ? "silu" : function.name)});
}

// A layer norm of each group's row, then any scale and bias, and any activation.
Pattern group_norm_pieces() {
  const Pattern rows = named("Rows", op("reshape", {any("x")}));
  const Pattern normal = named("Normal", op("reshape", {named("Norm", op("layer_norm", {rows}))}));
  const Pattern shifted = first_of({add(mul(normal, any("scale")), any("bias")), normal});
  std::vector<Pattern> forms;
  for (const char* name : {"swish", "clamp", "gelu", "gelu_tanh", "hard_swish"})
    forms.push_back(named("Activated", op(name, {shifted})));
  forms.push_back(shifted);
  return first_of(forms);
}

Whole group_norm(const Match& match) {
  const Graph& graph = match.links->graph;
  const Node& norm = match.writer("Norm");
  // Exporters give it a scale of ones and a bias of zeros.
  const auto is_all = [&](size_t input, double wanted) {
    if (!norm.has_input(input)) return true;
    const Array* data = graph.values[norm.inputs[input]].host_data();
    bool are_equal = data != nullptr;
    if (are_equal)
      for_each_index(*data,
                     [&](const Index& at) { are_equal &= read_element(*data, at) == wanted; });
    return are_equal;
  };
  if ((norm.integer("axis") != 2 && norm.integer("axis") != -1) || !is_all(1, 1) || !is_all(2, 0))
    return {};
  Node whole = whole_of("group_norm in pieces", {match["x"], match["scale"], match["bias"]},
                        {norm.attribute("epsilon"), int_attribute("rows", match["Rows"]),
                         int_attribute("normal", match["Normal"])});
  if (match["Activated"] != kAbsent && !takes_activation(graph, match.writer("Activated"), whole))
    return {};
  return whole;
}

const std::vector<Recipe>& recipes() {
  static const Pattern x = any("x");
  static const std::vector<Recipe> all{
      {gated(op("erf", {over(x, M_SQRT2)})),
       [](const Match& m) -> Whole { return whole_of("gelu", {m["x"]}); }},
      {tanh_gelu(), [](const Match& m) -> Whole { return whole_of("gelu_tanh", {m["x"]}); }},
      {mul(op("sigmoid", {x}), x),
       [](const Match& m) -> Whole { return whole_of("swish", {m["x"], m["one"]}); }},
      {mul(op("sigmoid", {mul(x, scalar("gain"))}), x),
       [](const Match& m) -> Whole {
         // A number with axes may add some to the result.
         return m.links->graph.values[m["gain"]].rank == 0
                    ? Whole(whole_of("swish", {m["x"], m["gain"]}))
                    : std::nullopt;
       }},
      {hard_swish_pieces(),
       [](const Match& m) -> Whole { return whole_of("hard_swish", {m["x"]}); }},
      {layer_norm_pieces(), norm},
      {over_its_rms(x), norm},
      {op("attention", {any("query"), repeated("key", "Keys"), repeated("value", "Values")}),
       attention_of_repeated_heads},
      {attention_pieces(true, true), attention},
      {attention_pieces(true, false), attention},
      {attention_pieces(false, false), attention}};
  return all;
}

// These are of the activations that the others have made whole.
std::vector<Recipe> later_recipes(const Target& target) {
  const Pattern x = any("x");
  const Pattern gate =
      first_of({op("swish", {x, number(1)}), op("gelu", {x}), op("gelu_tanh", {x})});
  std::vector<Recipe> all{{mul(named("Gate", gate), any("up")), gated_activation}};
  if (target.on_cuda()) all.push_back({group_norm_pieces(), group_norm});
  return all;
}

void recognise(Program& program, const std::vector<Recipe>& wanted, int one) {
  Graph& graph = program.graph;
  const Links links(graph);
  // From the end, so that the longest form of each is found.
  for (auto last = graph.nodes.rbegin(); last != graph.nodes.rend(); ++last) {
    for (const Recipe& recipe : wanted) {
      Match match{&links};
      if (last->op == nullptr || !recipe.pattern(match, last->outputs[0]) || !match.is_closed())
        continue;
      match.values["one"] = one;
      Whole whole = recipe.whole(match);
      if (!whole) continue;
      whole->source = last->source;
      fuse(graph, match.nodes, std::move(*whole));
      // An activation suits any shapes, and so is an ordinary node.
      if (last->op->has(Operator::kElementwise)) {
        for (const Node& part : std::exchange(last->parts, {}))
          program.absorbed_into[part.source] = last->source;
        program.absorbed_into[last->source] = kAbsent;
      }
      break;
    }
  }
  drop_empty_nodes(graph);
}

}  // namespace

void recognise_pieces(Program& program) {
  constexpr float kOne = 1;
  const int one = program.graph.add_constant(Array::copy_of(Tensor(&kOne, {})));
  recognise(program, recipes(), one);
  recognise(program, later_recipes(program.target), one);
}

}  // namespace autokernel::graph
