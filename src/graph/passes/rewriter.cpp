#include "src/graph/passes/rewriter.h"

#include "src/graph/passes/passes.h"

namespace autokernel::graph {

void Steps::give_to(Node& node, const std::string& name) const {
  set_attribute(node, float_attribute((name + "_scale").c_str(), scale));
  set_attribute(node, int_attribute((name + "_zero_point").c_str(), zero_point));
}

Rewriter::Rewriter(Program& target)
    : program(target),
      graph(target.graph),
      writers_(graph.values.size()),
      reads_(graph.values.size()) {
  for (const int value : graph.outputs) ++reads_[value];
  // A narrow model has a cast of each result, which mostly nothing reads.
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->op->has(Operator::kReadsOnlyShape) ||
        (node->op->is("cast") && reads_[node->outputs[0]] == 0))
      continue;
    for (const int value : node->inputs) {
      if (value != kAbsent) ++reads_[value];
    }
  }
}

void Rewriter::run(const std::function<bool(const Node&)>& rewrite) {
  for (const Node& node : graph.nodes) {
    present_ = &node;
    graph.naming(node.source, [&] {
      if (!rewrite(node)) add(node);
    });
  }
  graph.nodes.assign(std::make_move_iterator(nodes_.begin()),
                     std::make_move_iterator(nodes_.end()));
}

const Node* Rewriter::writer(int value, const char* op) const {
  const Node* node = value != kAbsent ? writers_[value] : nullptr;
  if (node == nullptr || (op != nullptr && !node->op->is(op))) return nullptr;
  const auto is_gone = [&](int input) {
    return input != kAbsent && graph.values[input].is_overwritten;
  };
  return std::none_of(node->inputs.begin(), node->inputs.end(), is_gone) ? node : nullptr;
}

std::optional<Steps> Rewriter::steps_of(const Node& node) const {
  const std::optional<float> scale = number_in(graph, node.inputs[1]);
  const Array* zero = node.has_input(2) ? constant(node.inputs[2]) : nullptr;
  const int bytes = node.op->is("quantize") ? node.outputs[0] : node.inputs[0];
  if (!scale || !(*scale > 0) || graph.values[bytes].type.bits != 8 ||
      (node.has_input(2) && (zero == nullptr || element_count(*zero) != 1)))
    return std::nullopt;
  return Steps{*scale, zero != nullptr ? integers_in(*zero)[0] : 0};
}

bool Rewriter::has_one_element(int value) const {
  const Value& each = graph.values[value];
  return each.rank == 0 || (each.rank == 1 && each.role != Value::kResult && each.shape[0] == 1);
}

int Rewriter::add_constant(Array data) {
  const int value = add_value(data.dtype, data.rank);
  make_constant(graph.values[value], std::move(data));
  return value;
}

int Rewriter::add_value(DLDataType type, int rank) {
  graph.values.push_back({type, rank, Value::kResult});
  writers_.push_back(nullptr);
  reads_.push_back(1);
  return static_cast<int>(graph.values.size()) - 1;
}

void Rewriter::add(Node node) {
  node.earlier_terms = present_->earlier_terms;
  const Node& added = nodes_.emplace_back(std::move(node));
  for (const int value : added.outputs) writers_[value] = &added;
}

bool Rewriter::replace_with(Node whole) {
  whole.outputs = present_->outputs;
  note_fused(*present_, whole);
  add(std::move(whole));
  return true;
}

void Rewriter::note_fused(const Node& part, const Node& lead) const {
  if (part.source != lead.source) program.absorbed_into[part.source] = lead.source;
}

Array Rewriter::evaluate(Node node, const std::vector<std::optional<Array>>& inputs) const {
  Graph small;
  for (size_t i = 0; i < inputs.size(); ++i)
    node.inputs[i] = inputs[i] ? small.add_constant(*inputs[i]) : kAbsent;
  small.values.push_back({graph.values[node.outputs[0]].type, AK_OPEN, Value::kResult});
  node.outputs = {static_cast<int>(small.values.size()) - 1};
  node.is_known = true;
  const std::vector<Term> none;
  Shapes shapes(small, program.target, none);
  shapes.infer(node);
  return shapes.take_known(node.outputs[0]);
}

std::optional<Activation> clamp_of(const Graph& graph, const Node* node) {
  if (node == nullptr || !node->op->is("clamp")) return std::nullopt;
  const auto bound = [&](size_t i) {
    return graph.values[node->inputs[i]].rank == 0 ? number_in(graph, node->inputs[i]).value_or(NAN)
                                                   : NAN;
  };
  return bound(1) <= bound(2) ? std::optional(Activation{"clamp", bound(1), bound(2)})
                              : std::nullopt;
}

void lower_quantized(Program& program) {
  Rewriter rewriter(program);
  ByteRules bytes(rewriter);
  const bool on_cpu = program.target.on_cpu();
  const bool has_int8_cores = program.target.context.device().capability >= 75;
  rewriter.run([&](const Node& node) {
    return transpose_quantized_constant(rewriter, node) ||
           ((on_cpu || (has_int8_cores && node.op->is("matmul"))) &&
            multiply_bytes(rewriter, node)) ||
           read_blocks(rewriter, node) || absorb_into_quantized(rewriter, node) ||
           (on_cpu && bytes.rewrite(node));
  });
}

}  // namespace autokernel::graph
