#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"
#include "src/graph/plan/formula.h"

namespace autokernel::graph {
namespace {

// The elementwise nodes that only `last` needs, as far as one program can hold them. In order.
std::vector<int> chain_ending_at(const Links& links, int last) {
  const Graph& graph = links.graph;
  std::vector<int> members;
  std::vector<const Node*> steps;
  const auto is_member = [&](int node) {
    return std::count(members.begin(), members.end(), node) > 0;
  };
  // Latest first, so that a node comes up after all of its readers.
  for (std::set<int, std::greater<>> waiting{last}; !waiting.empty();) {
    const int index = waiting.extract(waiting.begin()).value();
    const Node& node = graph.nodes[index];
    if (node.op == nullptr || !is_step(graph, node)) continue;
    const std::vector<int>& readers = links.readers[node.outputs[0]];
    if (index != last &&
        !(links.can_wait(index) && std::all_of(readers.begin(), readers.end(), is_member)))
      continue;
    steps.insert(steps.begin(), &node);
    if (index != last && !formula_of(graph, steps)) break;
    members.insert(members.begin(), index);
    for (const int value : node.inputs) {
      if (links.writers[value] != kAbsent) waiting.insert(links.writers[value]);
    }
  }
  return members;
}

// A narrow model's cast to f32.
bool is_widening(const Graph& graph, const Node& node) {
  return node.op != nullptr && node.op->is("cast") && graph.values[node.inputs[0]].narrow &&
         same_type(graph.values[node.outputs[0]].type, AK_F32);
}

}  // namespace

void fuse_chains(Program& program) {
  Graph& graph = program.graph;
  const Links links(graph);
  for (int last = static_cast<int>(graph.nodes.size()) - 1; last >= 0; --last) {
    // It costs nothing by itself, and would make the chain's result wider.
    if (is_widening(graph, graph.nodes[last])) continue;
    const std::vector<int> chain = chain_ending_at(links, last);
    if (chain.size() < 2) continue;
    Node whole = node_of("elementwise chain", {}, {}, graph.nodes[last].source);
    for (const int step : chain)
      whole.inputs.insert(whole.inputs.end(), graph.nodes[step].inputs.begin(),
                          graph.nodes[step].inputs.end());
    fuse(graph, chain, std::move(whole));
  }
  drop_empty_nodes(graph);
}

}  // namespace autokernel::graph
