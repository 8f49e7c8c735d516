#include "runtime/call/derived/operands.h"

#include <memory>

#include "runtime/core/kernel_host.h"

namespace autokernel::derived {
namespace {

using runtime::KernelBuffer;
using runtime::KernelDimension;

// Runs a kernel on this thread alone.
class PlainHost final : public runtime::KernelHost {
 public:
  PlainHost(bool is_dry_run, char* scratch) : is_dry_run_(is_dry_run), scratch_(scratch) {}

  bool is_dry_run() const noexcept override { return is_dry_run_; }
  void* scratch(int64_t offset, int64_t bytes) noexcept override {
    scratch_bytes = std::max<size_t>(scratch_bytes, offset + bytes);
    return is_dry_run_ ? nullptr : scratch_ + offset;
  }
  void explain(const char* text, const std::array<double, 3>& numbers) noexcept override {
    reason_ = text;
    numbers_ = numbers;
  }

  void run(const ak_kernel& kernel, const std::vector<Tensor>& tensors,
           std::vector<ak_scalar> scalars) {
    std::array<std::array<KernelDimension, AK_MAX_RANK>, AK_MAX_KERNEL_BUFFERS> dimensions;
    std::array<KernelBuffer, AK_MAX_KERNEL_BUFFERS> buffers{};
    KernelHost* self = this;
    std::vector<void*> arguments{static_cast<void*>(&self)};
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Tensor& tensor = tensors[i];
      for (int axis = 0; axis < tensor.rank; ++axis) {
        dimensions[i][tensor.rank - 1 - axis] = {0, static_cast<int32_t>(tensor.shape[axis]),
                                                 static_cast<int32_t>(tensor.strides[axis]), 0};
      }
      const uintptr_t address = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
      buffers[i] = {0,
                    nullptr,
                    is_dry_run_ ? 0 : address,
                    0,
                    kernel.buffers[i].dtype,
                    tensor.rank,
                    dimensions[i].data(),
                    nullptr};
      arguments.push_back(&buffers[i]);
    }
    for (ak_scalar& scalar : scalars) arguments.push_back(&scalar);
    if (kernel.entry(arguments.data()) != 0) reject(reason());
  }

  size_t scratch_bytes = 0;

 private:
  std::string reason() const {
    std::string text = reason_;
    for (const double number : numbers_) {
      const size_t at = text.find("{}");
      if (at != std::string::npos) text.replace(at, 2, concat(number));
    }
    return text;
  }

  bool is_dry_run_;
  char* scratch_;
  const char* reason_ = kUnexplained;
  std::array<double, 3> numbers_{};
};

ak_scalar scalar_of(const ak_attribute& attribute) {
  if (attribute.type == AK_ATTRIBUTE_FLOAT) return scalar(static_cast<float>(attribute.real));
  if (attribute.integer < INT32_MIN || attribute.integer > INT32_MAX) {
    reject(attribute.name, " is ", attribute.integer, "; expected an integer of 32 bits");
  }
  return scalar(static_cast<int32_t>(attribute.integer));
}

}  // namespace

Operands::Operands(const Description& description, const ak_op_call& call) : op(description) {
  std::vector<const Signature*> fitting;
  fitting.reserve(op.signature_count);
  for (int i = 0; i < op.signature_count; ++i) fitting.push_back(&op.signatures[i]);
  for (int i = 0; i < op.input_count; ++i) {
    const Tensor& input = tensors.emplace_back(*call.inputs[i]);
    std::vector<const Signature*> rest;
    std::vector<std::string> expected;
    for (const Signature* candidate : fitting) {
      if (same_type(candidate->types[i], input.dtype)) rest.push_back(candidate);
      const std::string name = type_name(candidate->types[i]);
      if (std::count(expected.begin(), expected.end(), name) == 0) expected.push_back(name);
    }
    if (rest.empty()) {
      reject(op.operands[i].name, " has type ", type_name(input.dtype), "; expected ",
             joined(expected, " or "));
    }
    fitting = rest;
  }
  signature = fitting.front();
  for (int i = 0; i < op.attribute_count; ++i) scalars.push_back(scalar_of(call.attributes[i]));
  for (int i = 0; i < op.input_count && !op.elementwise; ++i) {
    const Tensor& input = tensors[i];
    const auto refuse = [&](const std::string& expected) {
      reject(op.operands[i].name, " has shape ", shape_text(input), "; expected ", expected);
    };
    if (input.rank < rank(i)) refuse(concat("rank ", rank(i), " or more"));
    const Shape so_far = batch;
    if (!broadcast_shapes(so_far, Shape(input.shape, input.shape + input.rank - rank(i)), batch))
      refuse("batch axes that broadcast with " + shape_text(so_far));
  }
}

Tensor Operands::item(int operand) const {
  Tensor own = tensors[operand];
  const int leading = own.rank - rank(operand);
  own.rank = rank(operand);
  std::copy_n(tensors[operand].shape + leading, own.rank, own.shape);
  std::copy_n(tensors[operand].strides + leading, own.rank, own.strides);
  return own;
}

int64_t Operands::item_offset(int operand, const Index& in_batch) const {
  Tensor leading = tensors[operand];
  leading.rank -= rank(operand);
  return offset_of(broadcast_to(leading, batch), in_batch);
}

std::vector<Tensor> Operands::items() const {
  std::vector<Tensor> all(tensors.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = item(static_cast<int>(i));
  return all;
}

void Operands::add_outputs(const ak_op_call& call) {
  if (op.elementwise) {
    for (Tensor& input : tensors) input = broadcast_to(input, shape_of(*call.outputs[0]));
  }
  for (int i = 0; i < op.output_count; ++i) tensors.emplace_back(*call.outputs[i]);
}

std::vector<Shape> Operands::stated_shapes() const {
  std::array<int32_t, size_t{AK_MAX_OPERANDS} * AK_MAX_RANK> extents{};
  std::vector<Tensor> buffers = items();
  buffers.resize(op.input_count);
  buffers.emplace_back(extents.data(), Shape{static_cast<int64_t>(extents.size())});
  PlainHost(false, nullptr).run(*signature->shape, buffers, scalars);
  std::vector<Shape> shapes;
  const int32_t* next = extents.data();
  for (int operand = 0; operand < op.input_count + op.output_count; next += rank(operand++)) {
    shapes.emplace_back(std::make_reverse_iterator(next + rank(operand)),
                        std::make_reverse_iterator(next));
  }
  return shapes;
}

size_t Operands::dry_run_reference() const {
  PlainHost host(true, nullptr);
  host.run(*signature->reference, items(), scalars);
  return host.scratch_bytes;
}

void Operands::run_reference() const {
  struct alignas(64) Line {
    char bytes[64];
  };
  std::vector<Line> scratch(dry_run_reference() / sizeof(Line) + 1);
  for_each_index(batch.data(), static_cast<int>(batch.size()), [&](const Index& at) {
    std::vector<Tensor> buffers = items();
    for (size_t i = 0; i < buffers.size(); ++i)
      buffers[i].byte_offset += item_offset(static_cast<int>(i), at) * element_bytes(buffers[i]);
    PlainHost(false, reinterpret_cast<char*>(scratch.data()))
        .run(*signature->reference, buffers, scalars);
  });
}

}  // namespace autokernel::derived
