// LSTM, GRU and RNN.
#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

enum RecurrentInput : uint8_t {
  kSequences,
  kInputWeights,
  kStateWeights,
  kBiases,
  kLengths,
  kHidden,
  kCell,
  kPeepholes
};

int64_t directions_of(const Node& node) {
  return node.text("direction", "forward") == "bidirectional" ? 2 : 1;
}

Attributes activations_of(const Node& node, int64_t direction) {
  const std::vector<const char*> roles = node.op == "RNN" ? std::vector{"candidate"}
                                         : node.op == "GRU"
                                             ? std::vector{"gate", "candidate"}
                                             : std::vector{"gate", "candidate", "output"};
  const auto names = node.get("activations", std::vector<std::string>());
  if (!names.empty() && names.size() < roles.size() * directions_of(node))
    decline("it has too few activations");
  Attributes attributes;
  for (size_t i = 0; i < roles.size() && !names.empty(); ++i) {
    const std::string& name = names[direction * roles.size() + i];
    if (name != "Sigmoid" && name != "Tanh" && name != "Relu")
      decline("an activation is ", name, "; expected Sigmoid, Tanh or Relu");
    attributes.push_back(string_attribute(roles[i], name == "Sigmoid" ? "sigmoid"
                                                    : name == "Tanh"  ? "tanh"
                                                                      : "relu"));
  }
  return attributes;
}

void check_recurrent(const Candidate& candidate) {
  takes_f32_first(candidate);
  candidate.require_unset({"layout", "input_forget"});
  if (candidate.node.attributes.count("clip") > 0) decline("it clips its gates");
  for (int64_t direction = 0; direction < directions_of(candidate.node); ++direction)
    activations_of(candidate.node, direction);
}

// All of the states, and then the last of each kind.
Expression::List one_direction(Site& site, int64_t direction) {
  const Node& node = site.node;
  const auto own = [&](size_t input) {
    return node.has_input(input) ? operand(site, input).at(0, direction) : operand(site, input);
  };
  const Expression x = operand(site, kSequences), lengths = operand(site, kLengths);
  Expression sums = x("matmul", {own(kInputWeights)("transpose")}),
             weights = own(kStateWeights)("transpose");
  Expression bias = x.absent(), is_live = x.absent(), extra = own(kCell);
  const bool resets_later = node.integer("linear_before_reset", 0) != 0;
  if (node.has_input(kBiases)) {
    const Expression both = own(kBiases).shaped({2, -1});
    sums = sums + (resets_later ? both.at(0, 0) : both.at(0, 0) + both.at(0, 1));
    if (resets_later) bias = both.at(0, 1);
  }
  if (node.op == "GRU" && !resets_later) {
    const Expression gates = weights.shaped({0, 3, -1});
    extra = gates.at(1, 2);
    weights = gates.part(1, 0, 2).shaped({0, -1});
  }
  if (node.has_input(kLengths))
    is_live = x.extent(0).counted().unsqueezed({1}) < lengths.as(AK_I64);
  Graph::Node added{node.op == "LSTM"  ? "lstm"
                    : node.op == "GRU" ? "gru"
                                       : "rnn",
                    {},
                    {},
                    activations_of(node, direction)};
  added.attributes.push_back(
      int_attribute("reverse", direction == 1 || node.text("direction", "") == "reverse" ? 1 : 0));
  for (const Expression& input :
       {sums, weights, bias, own(kHidden), is_live, extra, own(kPeepholes)})
    added.inputs.push_back(input.name());
  while (added.inputs.back().empty()) added.inputs.pop_back();
  Expression::List results;
  for (int i = 0; i < (node.op == "LSTM" ? 3 : 2); ++i) {
    Expression result(site, added.outputs.emplace_back(site.graph.new_name(node.name)));
    // Past a sequence's end there are zeros, and so there are for one with no steps.
    if (node.has_input(kLengths))
      result = where((i == 0 ? is_live : lengths > x.integer(0, AK_I32)).unsqueezed({-1}), result,
                     x.number(0));
    results.push_back(result.unsqueezed({-3}));
  }
  site.add(added);
  return results;
}

void recurrent(Site& site) {
  Expression::List results = one_direction(site, 0);
  if (directions_of(site.node) == 2) {
    const Expression::List backwards = one_direction(site, 1);
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = concatenated({results[i], backwards[i]}, -3);
  }
  for (size_t i = 0; i < results.size(); ++i) results[i].give(i);
}

}  // namespace

const Rules& recurrent_rules() {
  static const Rules rules{{"LSTM", 7, check_recurrent, recurrent},
                           {"GRU", 7, check_recurrent, recurrent},
                           {"RNN", 7, check_recurrent, recurrent}};
  return rules;
}

}  // namespace autokernel::onnx
