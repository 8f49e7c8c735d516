#include "runtime/call/bound_call.h"

namespace autokernel::runtime {
namespace {

const char* type_text(int type) {
  if (type == AK_ATTRIBUTE_INT) return "an integer";
  if (type == AK_ATTRIBUTE_FLOAT) return "a float";
  return type == AK_ATTRIBUTE_STRING ? "a string" : "of no known type";
}

}  // namespace

const ak_op& checked_op(const ak_op* op) {
  if (present(op, "op").version != AK_OP_VERSION) {
    fail(AK_UNSUPPORTED, "an op's definition has version ", op->version, "; this library reads ",
         AK_OP_VERSION);
  }
  if (op->name == nullptr || op->kernels == nullptr || op->infer == nullptr ||
      op->plan == nullptr) {
    reject("an op's definition lacks its name, kernels, infer or plan");
  }
  if (op->input_count < 0 || op->output_count < 1 ||
      op->input_count + op->output_count > AK_MAX_OPERANDS ||
      op->attribute_count > AK_MAX_ATTRIBUTES) {
    reject(op->name, " needs an output, at most ", AK_MAX_OPERANDS, " operands and at most ",
           AK_MAX_ATTRIBUTES, " attributes");
  }
  return *op;
}

ak_arguments checked_arguments(const ak_arguments* arguments) {
  const auto given = completed(arguments, "arguments", offsetof(ak_arguments, variant));
  if (given.input_count > 0) present(given.inputs, "inputs");
  return given;
}

BoundCall::BoundCall(const ak_op& op, const ak_attribute* attributes, int32_t count)
    : op_(&op), operands_(operand_count()) {
  attributes_.reserve(op.attribute_count);
  for (int i = 0; i < op.attribute_count; ++i) {
    const ak_attribute& value = op.attributes[i].default_value;
    attributes_.push_back({value, value.type == AK_ATTRIBUTE_STRING ? value.string : ""});
  }
  if (count < 0) reject("attribute_count is ", count);
  for (int i = 0; i < count; ++i) bind((&present(attributes, "attributes"))[i]);
}

void BoundCall::bind(const ak_attribute& given) {
  present(given.name, "an attribute's name");
  const auto slot = std::find_if(
      attributes_.begin(), attributes_.end(),
      [&](const Attribute& known) { return std::strcmp(known.value.name, given.name) == 0; });
  if (slot == attributes_.end()) {
    const std::string names =
        joined(attributes_, ", ", [](const Attribute& known) { return known.value.name; });
    reject("there is no attribute \"", given.name, "\"; expected ", names.empty() ? "none" : names);
  }
  ak_attribute& value = slot->value;
  if (value.type == AK_ATTRIBUTE_FLOAT && given.type == AK_ATTRIBUTE_INT) {
    value.real = static_cast<double>(given.integer);
  } else if (given.type != value.type) {
    reject(given.name, " is ", type_text(given.type), "; expected ", type_text(value.type));
  } else if (value.type == AK_ATTRIBUTE_STRING) {
    slot->text = &present(given.string, given.name);
  } else {
    value.integer = given.integer;
    value.real = given.real;
  }
}

BoundCall BoundCall::with_inputs(const ak_op& op, const ak_arguments* arguments) {
  const ak_arguments given = checked_arguments(arguments);
  BoundCall call(op, given.attributes, given.attribute_count);
  if (given.input_count < 0 || given.input_count > op.input_count) {
    reject("got ", given.input_count, " inputs; expected at most ", op.input_count);
  }
  for (int i = 0; i < op.input_count; ++i) {
    const ak_operand& schema = op.inputs[i];
    const ak_tensor* input = i < given.input_count ? given.inputs[i] : nullptr;
    if (input == nullptr && (schema.flags & AK_OPERAND_OPTIONAL) != 0) continue;
    if (i >= given.input_count) reject("input ", schema.name, " is missing");
    const Tensor tensor = checked_tensor(schema.name, input);
    if (is_packed(tensor) && (schema.flags & AK_OPERAND_WEIGHTS) == 0) {
      reject(schema.name, " has layout ", tensor.layout, "; expected a strided tensor");
    }
    call.set_tensor(i, tensor);
  }
  std::array<ak_tensor, AK_MAX_OPERANDS> outputs;
  call.invoke(op.infer, outputs.data());
  for (int i = 0; i < op.output_count; ++i) {
    checked_tensor(op.outputs[i].name, &outputs[i]);
    call.set_tensor(op.input_count + i, outputs[i]);
  }
  return call;
}

BoundCall BoundCall::with_outputs(const ak_op& op, const ak_arguments* arguments) {
  BoundCall call = with_inputs(op, arguments);
  if (arguments->output_count != op.output_count) {
    reject("got ", arguments->output_count, " outputs; expected ", op.output_count);
  }
  present(arguments->outputs, "outputs");
  for (int i = 0; i < op.output_count; ++i) {
    const char* name = op.outputs[i].name;
    const Tensor output = checked_tensor(name, arguments->outputs[i]);
    const Tensor& expected = *call.tensor(op.input_count + i);
    if (!same_type(output.dtype, expected.dtype)) {
      reject(name, " has type ", type_name(output.dtype), "; expected ", type_name(expected.dtype));
    }
    if (!same_shape(output, expected)) {
      reject(name, " has shape ", shape_text(output), "; expected ", shape_text(expected));
    }
    check_writable(name, output);
    call.set_tensor(op.input_count + i, output);
  }
  return call;
}

}  // namespace autokernel::runtime
