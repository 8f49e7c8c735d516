#include "src/graph/plan/shapes.h"

#include "src/graph/plan/builder.h"

namespace autokernel::graph {

Shapes::Shapes(const Graph& graph, const Target& target, const std::vector<Term>& terms)
    : graph_(graph), target_(target), terms_(terms) {
  shapes_.reserve(graph.values.size());
  for (const Value& value : graph.values) shapes_.push_back(value.shape);
  numbers_.reserve(terms.size());
  for (const Term& term : terms) numbers_.push_back(term.number);
}

bool Shapes::work_out_term(int term) {
  const int64_t before = numbers_[term];
  const Term& each = terms_[term];
  numbers_[term] = each.kind == Term::kExtent
                       ? shapes_[each.a][each.number]
                       : computed(each.kind, numbers_[each.a], numbers_[each.b], numbers_[each.c]);
  return numbers_[term] != before;
}

void Shapes::infer(const Node& node) {
  Query query{*this, node};
  node.op->infer(query);
  for (const int output : node.outputs) check_size(shapes_[output]);
  if (node.is_known && !node.op->has(Operator::kInfersElements)) work_out(node);
}

void Shapes::work_out(const Node& node) {
  HostBuilder builder(*this);
  builder.emit(node);
  for (const int output : node.outputs) set_known(output, builder.elements_of(output));
}

const Array* Shapes::known(int value) {
  const Value& described = graph_.values[value];
  if (described.role == Value::kConstant) return described.host_data();
  if (!described.terms.empty() && known_[value].seen != epoch_) {
    Shape elements;
    for (const int term : described.terms) elements.push_back(numbers_[term]);
    set_known(value, Array::of_integers(elements, described.shape, described.type));
  }
  return described.is_known || !described.terms.empty() ? &known_.at(value).elements.value()
                                                        : nullptr;
}

void Shapes::set_known(int value, Array elements) {
  Known& entry = known_[value];
  entry.seen = epoch_;
  if (entry.elements && same_elements(*entry.elements, elements)) return;
  entry.elements = std::move(elements);
  entry.changed = epoch_;
}

Dims Shapes::list(int value) {
  if (const std::optional<Dims>& list = graph_.values[value].list) return *list;
  Dims result;
  if (const std::vector<int>& terms = graph_.values[value].terms; !terms.empty()) {
    for (const int term : terms) result.push_back(numbers_[term]);
    return result;
  }
  for (const int64_t each : integers_in(*known(value))) result.push_back(each);
  return result;
}

std::vector<Tensor> outputs_by(const ak_op* op, const Query& query) {
  Arguments arguments{std::vector<std::optional<Tensor>>(query.node.inputs.size()), {}, {}};
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    if (query.node.has_input(i)) arguments.inputs[i] = laid_out(query.type(i), query.shape(i));
  }
  for (const ak_attribute& attribute : query.node.attributes) {
    const auto is_it = [&](const ak_attribute_schema& each) {
      return std::strcmp(each.default_value.name, attribute.name) == 0;
    };
    if (std::any_of(op->attributes, op->attributes + op->attribute_count, is_it))
      arguments.attributes.push_back(attribute);
  }
  return infer(op, arguments);
}

void broadcast_inputs(Query& query) {
  Dims& shape = query.result_shape() = query.shape(0);
  for (size_t i = 1; i < query.node.inputs.size(); ++i) {
    if (query.shape(i) != shape) shape = joint_shape(shape, query.shape(i));
  }
}

}  // namespace autokernel::graph
