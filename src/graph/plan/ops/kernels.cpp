// Nodes that call an op's definition as it is.
#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

void check_definition(Outline& outline) {
  const Node& node = outline.node;
  const ak_op& op = *node.definition;
  if (static_cast<int>(node.inputs.size()) > op.input_count ||
      static_cast<int>(node.outputs.size()) != op.output_count)
    reject("expected at most ", op.input_count, " inputs, and ", op.output_count, " outputs");
  for (int i = 0; i < op.input_count; ++i) {
    if (!node.has_input(i) && (op.inputs[i].flags & AK_OPERAND_OPTIONAL) == 0)
      reject("input ", op.inputs[i].name, " is missing");
  }
  for (const int output : node.outputs) {
    DLDataType& type = outline.graph.values[output].type;
    if (type.bits == 0) type = node.has_input(0) ? outline.input(0).type : AK_F32;
  }
}

void infer_by_definition(Query& query) {
  const std::vector<Tensor> outputs = outputs_by(query.node.definition, query);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!same_type(outputs[i].dtype, query.result_type(i))) {
      reject("output ", i, " has type ", type_name(outputs[i].dtype), ", and the node gives it ",
             type_name(query.result_type(i)));
    }
    query.result_shape(i) = Dims(outputs[i]);
  }
}

void emit_by_definition(Site& site) {
  const ak_op* op = site.node.definition;
  std::array<const Ref*, AK_MAX_OPERANDS> inputs{};
  for (int i = 0; i < op->input_count; ++i) inputs[i] = site.optional(i);
  Call call(op, {}, site.result(site.order_like(inputs)));
  std::copy_n(inputs.begin(), op->input_count, call.operands.begin());
  for (; call.output_count < op->output_count; ++call.output_count)
    call.operands[op->input_count + call.output_count] = &site.result({}, call.output_count);
  for (const ak_attribute& attribute : site.node.attributes) call.set(attribute);
  site.build.call(call);
}

}  // namespace

const Operators& kernel_operators() {
  static const Operators all{{"a definition", 0, AK_MAX_OPERANDS, check_definition,
                              infer_by_definition, emit_by_definition, Operator::kManyOutputs}};
  return all;
}

}  // namespace autokernel::graph
