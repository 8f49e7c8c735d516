#include "src/graph/passes/halves.h"

#include "schedules/contract.h"
#include "src/graph/plan/ops/windows.h"
#include "src/graph/plan/storage.h"

namespace autokernel::graph {

bool Halves::is_half(int value) const {
  return value != kAbsent && graph::is_half(graph_.values[value].type);
}

bool Halves::has_source(int value) const {
  const auto found = twins_.find(value);
  return found != twins_.end() && found->second.is_source;
}

bool Halves::stays_narrow(const Node& node, size_t input) const {
  const Operator& op = *node.op;
  if (op.is("bit_cast")) return true;
  if (op.is("block_matmul")) return input == 2;
  const int value = node.inputs[input];
  if (op.is("attention")) return input > 0 && !has_source(value);
  if (op.is("scatter_rows")) return input == 0 && !has_source(value);
  if (op.is("cast")) return !has_source(value);

  if (op.has(Operator::kMovesElements) || op.has(Operator::kReadsOnlyShape)) {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [&](int each) { return is_half(each) && !has_source(each); });
  }
  return (input == kWeights && reads_narrow_weights(node)) || op.is("block_gather") ||
         is_write(node) || node.definition != nullptr;
}

bool Halves::reads_narrow_weights(const Node& node) const {
  const Value& weights = graph_.values[node.inputs[kWeights]];
  if (weights.role == Value::kResult || target_.multiplies_bf16()) return false;
  if (!node.op->is("conv")) return node.op->is("matmul");
  const bool is_packed = weights.host_data() != nullptr && target_.options.leave_unpacked == 0;
  const bool has_tiles = weights.rank == 4 && weights.shape[1] > 1 &&
                         weights.shape.count(1) <= contract::kDeepestPlainSum;
  return target_.on_cpu() && is_packed && has_tiles &&
         !gains_much_from_winograd(node, weights.shape, target_);
}

// That of the first input of floats. A number in f32 goes with any.
std::optional<DLDataType> Halves::result_type(const Node& node) const {
  for (const int input : node.inputs) {
    if (input == kAbsent || !is_real(graph_.values[input].type)) continue;
    if (is_half(input)) return graph_.values[input].type;
    if (graph_.values[input].role != Value::kConstant || graph_.values[input].rank != 0) break;
  }
  return std::nullopt;
}

int Halves::new_like(int value) {
  Value twin{AK_F32, AK_OPEN, Value::kResult};
  twin.name = graph_.values[value].name;
  graph_.values.push_back(std::move(twin));
  return static_cast<int>(graph_.values.size()) - 1;
}

int Halves::widened(int value, int source) {
  if (twins_.count(value) == 0) {
    twins_[value] = {new_like(value), false};
    add_(node_of("cast", {value}, {twins_[value].value}, source));
    graph_.values[twins_[value].value].narrow = graph_.values[value].type;
    graph_.values[twins_[value].value].rounding =
        same_type(graph_.values[value].type, AK_F16) ? 0x1p-11F : 0x1p-8F;
  }
  return twins_[value].value;
}

void Halves::add(Node node) {
  if (node.op->is("cast") && is_half(node.inputs[0]) &&
      node.text("to") == type_name(graph_.values[node.inputs[0]].type))
    node = node_of("identity", node.inputs, node.outputs, node.source);
  std::vector<int> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_half(inputs[i]) && !stays_narrow(node, i)) inputs[i] = widened(inputs[i], node.source);
  }
  const std::optional<DLDataType> type =
      inputs != node.inputs && !node.op->is("cast") ? result_type(node) : std::nullopt;
  node.inputs = std::move(inputs);
  if (!type) return add_(std::move(node));
  graph_.naming(node.source, [&] {
    Outline outline{graph_, node};
    node.op->check(outline);
  });
  std::vector<Node> casts;
  for (int& output : node.outputs) {
    if (!same_type(graph_.values[output].type, AK_F32)) continue;
    const int twin = new_like(output);
    twins_[output] = {twin, true};
    graph_.values[twin].narrow = type;
    Node& cast =
        casts.emplace_back(node_of("cast", {twin}, {std::exchange(output, twin)}, node.source));
    set_attribute(cast, string_attribute("to", graph_.kept(type_name(*type))));
  }
  add_(std::move(node));
  for (Node& cast : casts) add_(std::move(cast));
}

}  // namespace autokernel::graph
