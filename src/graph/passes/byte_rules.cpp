#include <numeric>

#include "src/graph/passes/rewriter.h"

namespace autokernel::graph {
namespace {

Array every_byte(DLDataType type) {
  Shape bits(256);
  std::iota(bits.begin(), bits.end(), 0);
  return Array::of_integers(bits, {256}, type);
}

bool keeps_order(const Node& node) {
  if (node.op->is("pool")) return node.text("function") == "max";
  if (node.op->is("resize"))
    return node.text("mode") == "nearest" && node.text("coordinates") != "tf_crop_and_resize";
  return node.op->has(Operator::kMovesElements) && !node.op->is("concat") &&
         !node.op->is("broadcast");
}

}  // namespace

bool ByteRules::rewrite(const Node& node) {
  tabulate(node);
  return node.op->is("quantize") ? quantize_earlier(node) : dequantize_later(node);
}

const Node* ByteRules::dequantized(int value) const {
  const Node* scaled = rewriter_.writer(value, "dequantize");
  return scaled != nullptr && rewriter_.steps_of(*scaled) ? scaled : nullptr;
}

void ByteRules::tabulate(const Node& node) {
  const bool is_scaled =
      (node.op->is("quantize") || node.op->is("dequantize")) && rewriter_.steps_of(node);
  if (!is_scaled && !node.op->has(Operator::kElementwise)) return;
  int source = kAbsent;
  std::vector<std::optional<Array>> inputs(node.inputs.size());
  if (const int first = node.inputs[0]; node.op->is("dequantize") && tables_.count(first) == 0) {
    if (rewriter_.constant(first) != nullptr || rewriter_[first].is_overwritten) return;
    tables_.emplace(first, Table{first, every_byte(rewriter_[first].type)});
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!node.has_input(i)) continue;
    const Array* number = rewriter_.constant(node.inputs[i]);
    if (const auto found = tables_.find(node.inputs[i]); found != tables_.end()) {
      if (source != kAbsent && source != found->second.source) return;
      source = found->second.source;
      inputs[i] = found->second.elements;
    } else if (number != nullptr && element_count(*number) == 1) {
      inputs[i] = Array(*restrided(*number, {}), number->memory, number->lifetime);
    } else {
      return;
    }
  }
  if (source == kAbsent) return;
  // A number with axes could add some to the result.
  for (const int input : node.inputs) {
    if (!is_scaled && rewriter_.constant(input) != nullptr &&
        rewriter_[input].rank > std::max(rewriter_[source].rank, 0))
      return;
  }
  tables_.emplace(node.outputs[0], Table{source, rewriter_.evaluate(node, inputs)});
}

// Moving bytes costs less than moving floats, and a quantize may well follow.
bool ByteRules::dequantize_later(const Node& node) {
  const Node* scaled = keeps_order(node) ? dequantized(node.inputs[0]) : nullptr;
  if (scaled == nullptr ||
      (rewriter_.constant(scaled->inputs[0]) != nullptr && !node.op->is("gather")))
    return false;
  Node moved = node;
  moved.inputs[0] = scaled->inputs[0];
  for (int& output : moved.outputs)
    output = rewriter_.add_value(rewriter_[scaled->inputs[0]].type, rewriter_[output].rank);
  rewriter_.add(moved);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    Node later = *scaled;
    later.inputs[0] = moved.outputs[i];
    later.outputs = {node.outputs[i]};
    tabulate(later);
    rewriter_.add(std::move(later));
  }
  return true;
}

Node ByteRules::looked_up(const Table& table, int source) {
  const bool changes = !same_type(table.elements.dtype, rewriter_[table.source].type) ||
                       !same_elements(table.elements, every_byte(table.elements.dtype));
  return changes ? node_of("byte table", {table.source, rewriter_.add_constant(table.elements)}, {},
                           source)
                 : node_of("identity", {table.source}, {}, source);
}

// Adds a node that gives `result`, which is `value` as `quantize` would make it.
void ByteRules::add_requantized(const Node& quantize, int value, int result) {
  Node own = quantize;
  own.inputs[0] = value;
  own.outputs = {result};
  tabulate(own);
  if (const auto found = tables_.find(result); found != tables_.end()) {
    own = looked_up(found->second, quantize.source);
    own.outputs = {result};
  }
  rewriter_.add(std::move(own));
}

bool ByteRules::combine(const Node& quantize, const Steps& steps) {
  const Node* clamp = rewriter_.writer_for_one(quantize.inputs[0]);
  const std::optional<Activation> bounds = clamp_of(rewriter_.graph, clamp);
  const Node* pair = bounds ? rewriter_.writer_for_one(clamp->inputs[0]) : clamp;
  if (pair == nullptr || !(pair->op->is("add") || pair->op->is("multiply"))) return false;
  Node whole = node_of("quantized binary", {}, {}, pair->source);
  for (const char* name : {"a", "b"}) {
    const Node* scaled = dequantized(pair->inputs[whole.inputs.size()]);
    if (scaled == nullptr ||
        !same_type(rewriter_[scaled->inputs[0]].type, rewriter_[quantize.outputs[0]].type))
      return false;
    rewriter_.steps_of(*scaled)->give_to(whole, name);
    whole.inputs.push_back(scaled->inputs[0]);
  }
  steps.give_to(whole, "output");
  set_attribute(whole, string_attribute("function", pair->op->name));
  if (bounds) {
    set_attribute(whole, float_attribute("clamp_min", bounds->low));
    set_attribute(whole, float_attribute("clamp_max", bounds->high));
    rewriter_.note_fused(*clamp, whole);
  }
  return rewriter_.replace_with(std::move(whole));
}

// An average, or a resize that keeps the scale.
bool ByteRules::pool(const Node& quantize, const Node& inner, const Steps& steps) {
  const Node* scaled = inner.inputs.empty() ? nullptr : dequantized(inner.inputs[0]);
  if (scaled == nullptr ||
      !same_type(rewriter_[scaled->inputs[0]].type, rewriter_[quantize.outputs[0]].type))
    return false;
  Node whole = inner;
  if (inner.op->is("reduce")) {
    const std::optional<Dims> axes =
        inner.has_input(1) ? rewriter_[inner.inputs[1]].list : std::nullopt;
    const bool is_over_pixels =
        inner.has_input(1) ? axes == Dims{2, 3} || axes == Dims{-1, -2} || axes == Dims{-2, -1}
                           : inner.integer("from_axis") == 2;
    if (inner.text("function") != "mean" || rewriter_[inner.inputs[0]].rank != 4 || !is_over_pixels)
      return false;
    whole = node_of("quantized mean", {kAbsent}, {}, inner.source);
    set_attribute(whole, inner.attribute("keep_axes"));
  }
  whole.inputs[0] = scaled->inputs[0];
  if (inner.op->is("pool") || inner.op->is("reduce")) {
    rewriter_.steps_of(*scaled)->give_to(whole, "input");
    steps.give_to(whole, "output");
  } else if (!inner.op->is("resize") || inner.text("mode") == "cubic" ||
             inner.text("coordinates") == "tf_crop_and_resize" ||
             !(steps == *rewriter_.steps_of(*scaled))) {
    return false;
  }
  return rewriter_.replace_with(std::move(whole));
}

bool ByteRules::quantize_earlier(const Node& node) {
  const std::optional<Steps> steps = rewriter_.steps_of(node);
  if (!steps) return false;
  if (const auto found = tables_.find(node.outputs[0]); found != tables_.end())
    return rewriter_.replace_with(looked_up(found->second, node.source));
  const Node* inner = rewriter_.writer_for_one(node.inputs[0]);
  if (inner == nullptr || !inner->op->is("concat"))
    return inner != nullptr && (combine(node, *steps) || pool(node, *inner, *steps));
  Node whole = *inner;
  for (int& part : whole.inputs) {
    const int real = std::exchange(
        part, rewriter_.add_value(rewriter_[node.outputs[0]].type, rewriter_[part].rank));
    add_requantized(node, real, part);
  }
  whole.outputs = node.outputs;
  rewriter_.add(std::move(whole));
  return true;
}

}  // namespace autokernel::graph
