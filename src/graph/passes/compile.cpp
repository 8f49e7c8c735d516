#include "src/graph/passes/passes.h"

namespace autokernel::graph {

std::unique_ptr<Program> compile(Graph graph, Target target) {
  auto program = std::make_unique<Program>(Program{std::move(target), std::move(graph)});
  program->graph.names = {};
  program->absorbed_into.assign(program->graph.labels.size(), kAbsent);
  sort_nodes(program->graph);
  for (const auto pass : {simplify, merge_repeats, lower_quantized, divide_work, fold_dequantized,
                          recognise_pieces, absorb_constants, fuse_epilogues,
                          fuse_quantized_epilogues, fuse_chains, pack_weights, place_constants})
    pass(*program);
  find_homes(program->graph);

  std::vector<int> writers(program->graph.values.size(), kAbsent);
  for (const Node& node : program->graph.nodes) {
    for (const int value : node.outputs) writers[value] = node.source;
  }
  for (const int value : program->graph.outputs) program->writers.push_back(writers[value]);
  return program;
}

void find_homes(Graph& graph) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool is_view = node->op->has(Operator::kMayAlias);
    if (node->op->home == nullptr || (is_view && graph.values[node->outputs[0]].home == nullptr))
      continue;
    for (size_t i = 0; i < (is_view ? 1 : node->inputs.size()); ++i) {
      Value& value = graph.values[node->inputs[i]];
      if (value.role == Value::kResult && !value.is_output && !value.is_known) value.home = &*node;
    }
  }
}

}  // namespace autokernel::graph
