#include "src/graph/passes/passes.h"
#include "src/graph/passes/rewriter.h"

namespace autokernel::graph {
namespace {

// `products` gets the value between the two steps, by the norm's result.
bool spell_out(Rewriter& rewriter, const Node& norm, std::unordered_map<int, int>& products) {
  if (!norm.op->is("batch_norm")) return false;
  const Value result = rewriter[norm.outputs[0]];
  if (!result.narrow || !rewriter.program.target.stores(*result.narrow) || result.rank < 2)
    return false;
  std::array<const Array*, 4> vectors{};
  for (size_t i = 0; i < vectors.size(); ++i) {
    vectors[i] = rewriter.constant(norm.inputs[i + 1]);
    if (vectors[i] == nullptr || !same_shape(*vectors[i], *vectors[0])) return false;
  }
  const int64_t channels = vectors[0]->shape[0];
  Shape shape(result.rank - 1, 1);
  shape[0] = channels;
  std::vector<float> scales(channels), biases(channels);
  for (int64_t c = 0; c < channels; ++c) {
    const auto of = [&](int which) { return read_element(*vectors[which], {c}); };
    const double scale = of(0) / std::sqrt(of(3) + norm.real("epsilon"));
    scales[c] = static_cast<float>(scale), biases[c] = static_cast<float>(of(1) - of(2) * scale);
    if (!std::isfinite(scales[c]) || !std::isfinite(biases[c])) return false;
  }
  const auto constant = [&](const std::vector<float>& numbers) {
    return rewriter.add_constant(Array::copy_of(Tensor(numbers.data(), shape)));
  };
  const int scaled = products[norm.outputs[0]] = rewriter.add_value(AK_F32, result.rank);
  rewriter.add(node_of("multiply", {norm.inputs[0], constant(scales)}, {scaled}, norm.source));
  rewriter.add(node_of("add", {scaled, constant(biases)}, norm.outputs, norm.source));
  return true;
}

}  // namespace

void spell_out_batch_norms(Program& program) {
  if (!program.target.on_cuda()) return;
  Rewriter rewriter(program);
  std::unordered_map<int, int> products;
  rewriter.run([&](const Node& node) { return spell_out(rewriter, node, products); });
  // Binding still checks each norm's shapes, and gives both values the same.
  for (const Node& node : std::exchange(program.inferences, {})) {
    program.inferences.push_back(node);
    if (const auto found = products.find(node.outputs[0]); found != products.end())
      program.inferences.emplace_back(node).outputs = {found->second};
  }
}

}  // namespace autokernel::graph
