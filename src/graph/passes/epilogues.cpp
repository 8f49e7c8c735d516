#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"

namespace autokernel::graph {
namespace {

// False if the kernel cannot apply the node.
bool takes_activation(const Graph& graph, const Node& node, Node& whole) {
  const auto number = [&](size_t input) {
    return number_in(graph, node.inputs[input]).value_or(NAN);
  };
  const Operator& op = *node.op;
  if (op.is("gelu") || op.is("hard_swish")) {
    whole.activation = {op.name};
  } else if (op.is("swish") && number(1) == 1) {
    whole.activation = {"silu"};
  } else if (op.is("clamp") && number(1) <= number(2)) {
    whole.activation = {op.name, number(1), number(2)};
  } else if (op.is("leaky_relu") && !std::isnan(number(1))) {
    whole.activation = {op.name, 0, 0, number(1)};
  } else if (op.is("leaky_relu") && graph.values[node.inputs[1]].role != Value::kResult) {
    whole.activation = {op.name};
    whole.inputs[kSlopes] = node.inputs[1];
  } else {
    return false;
  }
  return true;
}

// A kernel takes two addends, of which one is a bias.
bool has_room_for_addend(const Node& whole) {
  return whole.inputs.size() - kFirstAddend + (whole.has_input(kBias) ? 1 : 0) < 2;
}

}  // namespace

void fuse_epilogues(Program& program) {
  Graph& graph = program.graph;
  const Links links(graph);
  for (int lead = 0; lead < static_cast<int>(graph.nodes.size()); ++lead) {
    if (!has_weights(graph.nodes[lead]) || !graph.nodes[lead].parts.empty()) continue;
    Node whole = graph.nodes[lead];
    whole.inputs.resize(kFirstAddend, kAbsent);
    std::vector<int> parts{lead};
    while (links.can_wait(parts.back())) {
      const int sums = graph.nodes[parts.back()].outputs[0], next = links.only_reader(sums);
      if (next == kAbsent || graph.nodes[next].op == nullptr) break;
      const Node& node = graph.nodes[next];
      if (!node.op->is("add") || !has_room_for_addend(whole)) {
        if (node.inputs[0] == sums && takes_activation(graph, node, whole)) parts.push_back(next);
        break;
      }
      whole.inputs.push_back(node.inputs[node.inputs[0] == sums ? 1 : 0]);
      parts.push_back(next);
    }
    if (parts.size() > 1) fuse(graph, parts, std::move(whole));
  }
  drop_empty_nodes(graph);
}

}  // namespace autokernel::graph
