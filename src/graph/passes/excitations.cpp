#include "schedules/contract.h"
#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"
#include "src/graph/plan/ops/windows.h"

namespace autokernel::graph {
namespace {

// The fused node has a copy of its own. Larger layers have small images, and would not use it.
constexpr int64_t kMostWeights = 32 << 10;

// Between 0 and 1, so that no weight overflows.
bool is_gate(const Links& links, int value) {
  const int writer = links.writers[value];
  const Operator* op = writer != kAbsent ? links.graph.nodes[writer].op : nullptr;
  return op != nullptr && (op->is("sigmoid") || op->is("hard_sigmoid"));
}

// (channel, filter), with any scales.
Array matrix_of(const Program& program, const Node& conv) {
  const Array& weights = *program.graph.values[conv.inputs[kWeights]].data;
  const Tensor source = permuted(*restrided(weights, {weights.shape[0], weights.shape[1]}), {1, 0});
  const Array matrix(AK_F32, Dims(source));
  if (conv.has_input(kScales)) {
    call(program.target.host, ak_binary_op(),
         {{source, *program.graph.values[conv.inputs[kScales]].data},
          {matrix},
          {string_attribute("function", "multiply")}});
  } else {
    program.target.host.copy(source, matrix);
  }
  return matrix;
}

}  // namespace

void fuse_excitations(Program& program) {
  if (!program.target.on_cpu() || program.target.multiplies_bf16()) return;
  Graph& graph = program.graph;
  const Links links(graph);
  for (int index = 0; index < static_cast<int>(graph.nodes.size()); ++index) {
    const Node& conv = graph.nodes[index];
    if (!conv.op->is("conv")) continue;
    const Value& weights = graph.values[conv.inputs[kWeights]];
    const int before = links.writers[conv.inputs[kData]];
    // Unpacked, a ragged matrix would lose what the fusion saves.
    if (weights.host_data() == nullptr || !same_type(weights.type, AK_F32) ||
        !is_pointwise(conv, weights.shape) || weights.shape.count() > kMostWeights ||
        weights.shape[0] % contract::kPanelWidth != 0 || before == kAbsent ||
        links.only_reader(conv.inputs[kData]) != index || !graph.nodes[before].op->is("multiply") ||
        !links.can_wait(before))
      continue;
    std::vector<int> inputs = graph.nodes[before].inputs;
    if (!is_gate(links, inputs[1])) std::swap(inputs[0], inputs[1]);
    if (!is_gate(links, inputs[1])) continue;
    inputs.push_back(graph.add_constant(matrix_of(program, conv)));
    inputs.insert(inputs.end(), conv.inputs.begin() + kBias, conv.inputs.end());
    fuse(graph, {before, index}, node_of("conv of excited channels", inputs, {}, conv.source));
  }
  drop_empty_nodes(graph);
}

}  // namespace autokernel::graph
