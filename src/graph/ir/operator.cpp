#include "src/graph/ir/operator.h"

namespace autokernel::graph {

void Outline::require_type(size_t index, std::initializer_list<DLDataType> types) const {
  if (!node.has_input(index)) return;
  autokernel::require_type(concat("\"", input(index).name, "\"").c_str(),
                           laid_out(input(index).type, {}), types);
}

void Outline::require_rank(size_t index, int least, int most) const {
  if (!node.has_input(index) || input(index).rank == AK_OPEN) return;
  if (input(index).rank >= least && input(index).rank <= most) return;
  reject("\"", input(index).name, "\" has rank ", input(index).rank, "; expected ", least,
         least == most ? "" : concat(" to ", most));
}

void Outline::require_f32() const {
  for (size_t index = 0; index < node.inputs.size(); ++index) require_type(index, {AK_F32});
}

void Outline::require_axis(const char* attribute) const {
  if (input(0).rank != AK_OPEN) axis_in(node.integer(attribute), input(0).rank);
}

int Outline::length_of(size_t index) const {
  if (!node.has_input(index)) return 0;
  require_type(index, {AK_I64, AK_I32});
  const Value& list = input(index);
  const bool has_shape = list.role != Value::kResult || !list.terms.empty();
  if (list.rank == 0) return 1;
  if (!has_shape || list.rank != 1 || list.shape[0] > AK_MAX_RANK) return AK_OPEN;
  return static_cast<int>(list.shape[0]);
}

void Outline::give(DLDataType type, int rank) const {
  for (const int output : node.outputs) {
    graph.values[output].type = type;
    graph.values[output].rank = rank >= 0 && rank <= AK_MAX_RANK ? rank : AK_OPEN;
  }
}

const Operator& operator_named(std::string_view name) {
  for (const auto operators :
       {view_operators,      elementwise_operators, movement_operators,  matmul_operators,
        window_operators,    reduction_operators,   integer_operators,   resize_operators,
        attention_operators, kernel_operators,      byte_operators,      quantized_operators,
        block_operators,     decoder_operators,     cast_operators,      norm_operators,
        index_operators,     pad_operators,         recurrent_operators, fourier_operators,
        selection_operators, band_operators,        excitation_operators}) {
    for (const Operator& op : operators()) {
      if (op.is(name)) return op;
    }
  }
  reject("there is no op \"", name, "\"; docs/graph.md lists them");
}

Node node_of(std::string_view op, std::vector<int> inputs, std::vector<int> outputs, int source) {
  const Operator& found = operator_named(op);
  return {&found, std::move(inputs), std::move(outputs), found.attributes, nullptr, source};
}

std::vector<ak_attribute> attributes_of(const ak_op* op) {
  std::vector<ak_attribute> attributes(op->attribute_count);
  std::transform(op->attributes, op->attributes + op->attribute_count, attributes.begin(),
                 [](const ak_attribute_schema& each) { return each.default_value; });
  return attributes;
}

void set_attribute(Node& node, const ak_attribute& given) {
  for (ak_attribute& slot : node.attributes) {
    if (std::strcmp(slot.name, given.name) != 0) continue;
    if (slot.type == AK_ATTRIBUTE_FLOAT && given.type == AK_ATTRIBUTE_INT) {
      slot.real = static_cast<double>(given.integer);
    } else if (slot.type == given.type) {
      slot = {slot.name, slot.type, given.integer, given.real, given.string};
    } else {
      reject("attribute ", given.name, " has the wrong type");
    }
    return;
  }
  const std::string names =
      joined(node.attributes, ", ", [](const ak_attribute& each) { return each.name; });
  reject("there is no attribute \"", given.name, "\"; expected ", names.empty() ? "none" : names);
}

}  // namespace autokernel::graph
