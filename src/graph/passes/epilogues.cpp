#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"
#include "src/graph/plan/ops/quantized.h"

namespace autokernel::graph {
namespace {

// A kernel takes two addends, of which one is a bias.
bool has_room_for_addend(const Node& whole) {
  return whole.inputs.size() - kFirstAddend + (whole.has_input(kBias) ? 1 : 0) < 2;
}

// Gives `whole` the other input of `next`, if that adds it to `sums` in a way that the kernel can.
bool takes_residual(const Node& next, int sums, bool has_bytes, Node& whole) {
  const bool is_first = next.inputs[0] == sums;
  if (!has_bytes && !next.op->is("add")) return false;
  if (has_bytes) {
    if (!next.op->is("quantized binary") || next.text("function") != "add" ||
        std::strcmp(whole.activation.name, "none") != 0)
      return false;
    for (const std::string part : {"_scale", "_zero_point"}) {
      const auto copy = [&](const Node& from, const std::string& name, const std::string& to) {
        const std::string renamed = to + part;
        ak_attribute attribute = from.attribute((name + part).c_str());
        attribute.name = renamed.c_str();
        set_attribute(whole, attribute);
      };
      // It takes the sums' bytes for what they were made to be.
      const ak_attribute &made = whole.attribute(("output" + part).c_str()),
                         &taken = next.attribute(((is_first ? "a" : "b") + part).c_str());
      if (made.real != taken.real || made.integer != taken.integer) return false;
      copy(whole, "output", "sum");
      copy(next, is_first ? "b" : "a", "residual");
      copy(next, "output", "output");
    }
    whole.activation = {"clamp", next.real("clamp_min"), next.real("clamp_max")};
  }
  whole.inputs[residual_of(whole)] = next.inputs[is_first ? 1 : 0];
  return true;
}

}  // namespace

bool takes_activation(const Graph& graph, const Node& node, Node& whole) {
  const auto number = [&](size_t input) {
    return number_in(graph, node.inputs[input]).value_or(NAN);
  };
  const Operator& op = *node.op;
  if (op.is("gelu") || op.is("gelu_tanh") || op.is("hard_swish")) {
    whole.activation = {op.name};
  } else if (op.is("swish") && number(1) == 1) {
    whole.activation = {"silu"};
  } else if (op.is("swish") && number(1) == 1.702F) {
    whole.activation = {"quick_gelu"};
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

void fuse_quantized_epilogues(Program& program) {
  Graph& graph = program.graph;
  const Links links(graph);
  // From the end: of two that are added, the later has the other's result at hand.
  for (int lead = static_cast<int>(graph.nodes.size()) - 1; lead >= 0; --lead) {
    if (!has_quantized_weights(graph.nodes[lead]) || !graph.nodes[lead].parts.empty()) continue;
    Node whole = graph.nodes[lead];
    const DLDataType type = graph.values[whole.outputs[0]].type;
    if (same_type(type, AK_I32)) continue;
    whole.inputs.resize(residual_of(whole) + 1, kAbsent);
    std::vector<int> parts{lead};
    const auto extend = [&](const auto& takes) {
      const int sums = graph.nodes[parts.back()].outputs[0], next = links.only_reader(sums);
      Node trial = whole;
      if (next == kAbsent || graph.nodes[next].op == nullptr || !links.can_wait(parts.back()) ||
          !takes(graph.nodes[next], sums, trial))
        return;
      whole = std::move(trial);
      parts.push_back(next);
    };
    extend([&](const Node& next, int sums, Node& trial) {
      return takes_residual(next, sums, type.bits == 8, trial);
    });
    extend([&](const Node& next, int sums, Node& trial) {
      // These kernels have one slope for all channels.
      const bool has_slopes =
          next.op->is("leaky_relu") && std::isnan(number_in(graph, next.inputs[1]).value_or(NAN));
      return is_real(type) && next.inputs[0] == sums && !has_slopes &&
             takes_activation(graph, next, trial);
    });
    if (parts.size() > 1) fuse(graph, parts, std::move(whole));
  }
  drop_empty_nodes(graph);
}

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
