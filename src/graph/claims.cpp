#include "src/graph/claims.h"

#include "src/graph/pattern.h"
#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

// Whoever's op it is, such a node is where a model spends its time.
bool multiplies(const Node& node) {
  const auto names = {"Conv", "MatMul", "Gemm", "Attention", "LSTM", "GRU", "RNN"};
  return std::any_of(names.begin(), names.end(),
                     [&](const char* name) { return node.op.find(name) != std::string::npos; });
}

}  // namespace

std::vector<std::string> refusals_for(const Graph& graph) {
  // Values that stay the same from run to run, as long as the inputs' shapes do.
  std::vector<bool> steady;
  steady.reserve(graph.values.size());
  for (const Value& value : graph.values) steady.push_back(value.is_constant);
  const auto is_steady = [&](int value) { return value == kAbsent || steady[value]; };

  std::vector<std::string> refusals;
  for (const Node& node : graph.nodes) {
    const bool reads_steady = std::all_of(node.inputs.begin(), node.inputs.end(), is_steady);
    std::string& refusal = refusals.emplace_back();
    try {
      if (rule_for(graph, node).known_inputs == Rule::kAll && !reads_steady) {
        refusal = concat("we do ", node.op, " of ", type_name(*graph.values[node.inputs[0]].type),
                         " only on shapes and constants, and this one reads data");
      }
    } catch (const Error& error) {
      refusal = error.what();
    }
    for (const int value : node.outputs) {
      if (value != kAbsent)
        steady[value] = reads_only_shape(node) || (reads_steady && refusal.empty());
    }
  }
  return refusals;
}

void decline_slow_nodes(const Graph& graph, bool on_gpu, std::vector<std::string>& refusals) {
  const Links links(graph);
  std::vector<bool> claimed;
  bool host_multiplies = false;
  for (const Node& node : graph.nodes) {
    std::string& refusal = refusals[claimed.size()];
    const auto is_quantised = [&](int value) {
      return value != kAbsent && links.writers[value] != kAbsent &&
             graph.nodes[links.writers[value]].op == "DequantizeLinear";
    };
    if (refusal.empty() && multiplies(node) &&
        std::any_of(node.inputs.begin(), node.inputs.end(), is_quantised))
      refusal = "it would be slower: its operands are quantised, and we would multiply them in f32";
    claimed.push_back(refusal.empty());
    host_multiplies |= !refusal.empty() && multiplies(node);
  }
  const bool is_split = std::count(claimed.begin(), claimed.end(), false) > 0;
  if (!host_multiplies && !(on_gpu && is_split)) return;
  const auto repays = [&](int index) {
    const Node& node = graph.nodes[index];
    return node.own != nullptr ||
           (is_product(node) &&
            (!host_multiplies || (node.has_input(1) && graph.values[node.inputs[1]].is_constant)));
  };
  for (const std::vector<int>& partition : partitions_of(graph, claimed)) {
    if (std::any_of(partition.begin(), partition.end(), repays)) continue;
    for (const int index : partition) {
      refusals[index] = host_multiplies ? "it would be slower: it would come between products that "
                                          "we do not run, and what they fuse with"
                                        : "it would be slower: its partition has no product to "
                                          "repay the copies to and from the GPU";
    }
  }
}

std::vector<std::vector<int>> partitions_of(const Graph& graph, const std::vector<bool>& claimed) {
  // Stages alternate: the host's nodes are in even ones and ours in odd ones, each as early as it
  // can be.
  std::vector<int> stage_of(graph.values.size());
  std::map<int, std::vector<int>> stages;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    int stage = 0;
    for (const auto* values : {&node.inputs, &node.captured}) {
      for (const int value : *values)
        stage = std::max(stage, value != kAbsent ? stage_of[value] : 0);
    }
    if ((stage % 2 == 1) != claimed[index]) ++stage;
    if (claimed[index]) stages[stage].push_back(static_cast<int>(index));
    for (const int value : node.outputs) {
      if (value != kAbsent) stage_of[value] = stage;
    }
  }
  std::vector<std::vector<int>> partitions;
  partitions.reserve(stages.size());
  for (auto& [stage, nodes] : stages) partitions.push_back(std::move(nodes));
  return partitions;
}

}  // namespace autokernel::graph
