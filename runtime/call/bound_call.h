#pragma once

#include <optional>

#include "runtime/core/tensor_checks.h"

namespace autokernel::runtime {

const ak_op& checked_op(const ak_op* op);
ak_arguments checked_arguments(const ak_arguments* arguments);

// A call's arguments, checked against an op's schema and kept in its order. It refers to none of
// the caller's memory, so a plan can keep it.
class BoundCall {
 public:
  // Binds the attributes, and no operand yet.
  BoundCall(const ak_op& op, const ak_attribute* attributes, int32_t count);

  // Binds the inputs too, and lets the op check them and infer its outputs.
  static BoundCall with_inputs(const ak_op& op, const ak_arguments* arguments);

  // Binds the outputs too, which must be what the op inferred.
  static BoundCall with_outputs(const ak_op& op, const ak_arguments* arguments);

  const ak_op& op() const { return *op_; }
  int operand_count() const { return op_->input_count + op_->output_count; }
  bool is_output(int operand) const { return operand >= op_->input_count; }
  const ak_operand& schema(int operand) const {
    return is_output(operand) ? op_->outputs[operand - op_->input_count] : op_->inputs[operand];
  }

  // Null for an absent input.
  const Tensor* tensor(int operand) const {
    const std::optional<Tensor>& slot = operands_[operand];
    return slot ? &*slot : nullptr;
  }
  void set_tensor(int operand, const Tensor& tensor) { operands_[operand] = tensor; }

  // Calls one of the op's functions with this call, and throws what it reports.
  template <class Function, class... Rest>
  void invoke(Function function, Rest... rest) const {
    std::array<const ak_tensor*, AK_MAX_OPERANDS> tensors{};
    for (int operand = 0; operand < operand_count(); ++operand) tensors[operand] = tensor(operand);
    std::array<ak_attribute, AK_MAX_ATTRIBUTES> attributes;
    for (size_t i = 0; i < attributes_.size(); ++i) {
      attributes[i] = attributes_[i].value;
      attributes[i].string = attributes_[i].text.c_str();
    }
    std::array<char, AK_MESSAGE_SIZE> message;
    message[0] = '\0';
    const ak_op_call call{tensors.data(), &tensors[op_->input_count], attributes.data(),
                          message.data()};
    const ak_status status = function(&call, rest...);
    if (status != AK_OK) fail(status, message.data());
  }

 private:
  struct Attribute {
    ak_attribute value;
    std::string text;
  };

  void bind(const ak_attribute& given);

  const ak_op* op_;
  std::vector<std::optional<Tensor>> operands_;
  std::vector<Attribute> attributes_;
};

// The body of a C function about an op: its errors start with the op's name.
template <class Body>
ak_status guarded_for(const ak_op* op, Body&& body) noexcept {
  return guarded([&] {
    const ak_op& definition = checked_op(op);
    try {
      body(definition);
    } catch (const Error& error) {
      fail(error.status(), definition.name, ": ", error.what());
    }
  });
}

}  // namespace autokernel::runtime
