#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"

namespace autokernel::graph {
namespace {

// An output that is an input with some new rows can be written over it, if nothing else reads that.
void describe_outputs(Program& program) {
  const Graph& graph = program.graph;
  const Links links(graph);
  std::vector<int> places(graph.values.size(), kAbsent);
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const int value = graph.inputs[i];
    if (graph.values[value].role == Value::kInput && links.only_reader(value) != kAbsent)
      places[value] = static_cast<int>(i);
  }
  for (const int value : graph.outputs) {
    const int writer = links.writers[value];
    const Node* node = writer != kAbsent ? &graph.nodes[writer] : nullptr;
    program.writers.push_back(node != nullptr ? node->source : kAbsent);
    program.updated_inputs.push_back(node != nullptr && node->op->is("scatter_rows")
                                         ? std::exchange(places[node->inputs[0]], kAbsent)
                                         : kAbsent);
  }
}

}  // namespace

std::unique_ptr<Program> compile(Graph graph, Target target) {
  auto program = std::make_unique<Program>(Program{std::move(target), std::move(graph)});
  program->graph.names = {};
  program->absorbed_into.assign(program->graph.labels.size(), kAbsent);
  sort_nodes(program->graph);
  for (const auto pass : {simplify,
                          join_masks,
                          merge_repeats,
                          lower_quantized,
                          unflatten_matmuls,
                          fold_padding,
                          divide_work,
                          fold_dequantized,
                          recognise_pieces,
                          understand_masks,
                          absorb_constants,
                          fuse_epilogues,
                          fuse_quantized_epilogues,
                          fuse_excitations,
                          spell_out_batch_norms,
                          fuse_chains,
                          store_halves,
                          pack_weights,
                          fuse_separable_blocks,
                          place_constants})
    pass(*program);
  find_homes(program->graph);
  describe_outputs(*program);
  return program;
}

void find_homes(Graph& graph) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool is_view = node->op->has(Operator::kMayAlias);
    if (node->op->home == nullptr || (is_view && graph.values[node->outputs[0]].home == nullptr))
      continue;
    for (size_t i = 0; i < (is_view ? 1 : node->inputs.size()); ++i) {
      if (!node->has_input(i)) continue;
      Value& value = graph.values[node->inputs[i]];
      if (value.role == Value::kResult && !value.is_output && !value.is_known) value.home = &*node;
    }
  }
}

}  // namespace autokernel::graph
