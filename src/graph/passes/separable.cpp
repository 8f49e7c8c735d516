#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"
#include "src/graph/plan/ops/windows.h"

namespace autokernel::graph {

void fuse_separable_blocks(Program& program) {
  if (!program.target.on_cpu()) return;
  Graph& graph = program.graph;
  const Links links(graph);
  // None unless it is a convolution of images, with packed weights.
  const auto filters_of = [&](int index) {
    const Node* node = index != kAbsent ? &graph.nodes[index] : nullptr;
    const bool suits = node != nullptr && node->op != nullptr && node->op->is("conv") &&
                       node->packed && links.can_wait(index);
    return suits && graph.values[node->inputs[kWeights]].rank == 4
               ? graph.values[node->inputs[kWeights]].shape
               : Dims();
  };
  const auto feeds = [&](int writer, int reader) {
    const int value = graph.nodes[writer].outputs[0];
    const std::vector<int>& inputs = graph.nodes[reader].inputs;
    return links.only_reader(value) == reader && inputs[kData] == value;
  };
  for (int index = 0; index < static_cast<int>(graph.nodes.size()); ++index) {
    const Dims own = filters_of(index);
    if (own.empty() || own[1] != 1 || graph.nodes[index].integer("groups") == 1) continue;
    std::vector<int> parts{index};
    // A first layer, of few channels, is cheap to repeat too.
    constexpr int64_t kMostFirstChannels = 4;
    const int before = links.writers[graph.nodes[index].inputs[kData]],
              after = links.only_reader(graph.nodes[index].outputs[0]);
    if (const Dims filters = filters_of(before);
        !filters.empty() && feeds(before, index) &&
        (is_pointwise(graph.nodes[before], filters) || filters[1] <= kMostFirstChannels))
      parts.insert(parts.begin(), before);
    if (const Dims filters = filters_of(after);
        !filters.empty() && feeds(index, after) && is_pointwise(graph.nodes[after], filters))
      parts.push_back(after);
    if (parts.size() == 1) continue;
    Node whole = node_of("convs in bands", {graph.nodes[parts[0]].inputs[kData]}, {},
                         graph.nodes[index].source);
    for (const int part : parts)
      whole.inputs.insert(whole.inputs.end(), graph.nodes[part].inputs.begin() + kBias,
                          graph.nodes[part].inputs.end());
    fuse(graph, parts, std::move(whole));
  }
  drop_empty_nodes(graph);
}

}  // namespace autokernel::graph
