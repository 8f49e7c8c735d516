#include "src/graph/passes/links.h"

namespace autokernel::graph {

Links::Links(const Graph& source)
    : graph(source), writers(source.values.size(), kAbsent), readers(source.values.size()) {
  for (int index = 0; index < static_cast<int>(graph.nodes.size()); ++index) {
    for (const int value : graph.nodes[index].inputs) {
      if (value != kAbsent) readers[value].push_back(index);
    }
    for (const int value : graph.nodes[index].outputs) writers[value] = index;
  }
  for (const int value : graph.outputs) readers[value].push_back(kAbsent);
}

bool Links::can_wait(int node) const {
  const std::vector<int>& inputs = graph.nodes[node].inputs;
  return std::none_of(inputs.begin(), inputs.end(), [&](int value) {
    return value != kAbsent && graph.values[value].is_overwritten;
  });
}

void fuse(Graph& graph, const std::vector<int>& parts, Node whole) {
  whole.outputs = graph.nodes[parts.back()].outputs;
  for (const int part : parts) whole.parts.push_back(std::exchange(graph.nodes[part], {}));
  graph.nodes[parts.back()] = std::move(whole);
}

void drop_empty_nodes(Graph& graph) {
  const auto is_empty_node = [](const Node& node) { return node.op == nullptr; };
  graph.nodes.erase(std::remove_if(graph.nodes.begin(), graph.nodes.end(), is_empty_node),
                    graph.nodes.end());
}

}  // namespace autokernel::graph
