#include "runtime/call/derived/operands.h"

namespace autokernel::derived {
namespace {

using Storage = std::vector<uint32_t>;  // Room and alignment for an element of any type.

Tensor dense_in(Storage& storage, const Tensor& like) {
  storage.resize(element_count(like));
  return {storage.data(), like.dtype, shape_of(like)};
}

double default_tolerance(DLDataType type) {
  if (!is_real(type)) return 0;
  const int digits = limits_of(type).digits;
  return digits < 24 ? 2e-3 * std::ldexp(1, Half::kDigits - digits) : 1e-4;
}

enum class Form : uint8_t { kDense, kStrided, kBatched };

// Inputs whose extents, innermost first, come from `extent_of(operand, axis)`, as far as the
// generator leaves them open.
template <class ExtentOf>
void offer_sample(const Description& op, const Signature& signature, Form form,
                  ExtentOf&& extent_of, ak_sample_sink& sink) {
  const int count = op.input_count + op.output_count;
  std::vector<Tensor> tensors(count);
  std::vector<const ak_tensor*> pointers;
  pointers.reserve(count);
  for (const Tensor& tensor : tensors) pointers.push_back(&tensor);
  for (int i = 0; i < op.input_count; ++i) {
    Shape shape;
    for (int axis = signature.reference->buffers[i].rank - 1; axis >= 0; --axis) {
      shape.push_back(extent_of(i, axis));
    }
    tensors[i] = Samples::dense(signature.types[i], shape);
  }
  std::vector<ak_attribute> attributes;
  attributes.reserve(op.attribute_count);
  for (int i = 0; i < op.attribute_count; ++i) attributes.push_back(op.attributes[i].default_value);
  std::array<char, AK_MESSAGE_SIZE> message{};
  const ak_op_call call{pointers.data(), nullptr, attributes.data(), message.data()};
  // An extent may be stated in terms of an input's that is stated itself.
  std::vector<Shape> shapes = Operands(op, call).stated_shapes();
  for (int i = 0; i < op.input_count; ++i) {
    if (std::any_of(shapes[i].begin(), shapes[i].end(), [](int64_t extent) { return extent < 1; }))
      return;
    tensors[i] = Samples::dense(signature.types[i], shapes[i]);
  }
  shapes = Operands(op, call).stated_shapes();

  double elements = 0;
  for (int i = 0; i < count; ++i) {
    Shape shape = shapes[i];
    double size = 1;
    for (const int64_t extent : shape) size *= static_cast<double>(std::max<int64_t>(extent, 0));
    if (size == 0) return;
    elements += size;
    if (form == Form::kBatched && (i == 0 || i >= op.input_count)) shape.insert(shape.begin(), 2);
    if (shape.size() > AK_MAX_RANK) return;
    const int last = static_cast<int>(shape.size()) - 1;
    const bool skips = form == Form::kStrided && last >= 0;
    if (skips) shape[last] = 2 * shape[last] + 1;
    tensors[i] = Samples::dense(signature.types[i], shape);
    if (skips) tensors[i] = tensors[i].sliced(last, 1, shapes[i][last], 2);
  }
  std::array<ak_tensor, AK_MAX_OPERANDS> inferred;
  if (elements > 1 << 26) return;
  // A shape that is refused for no stated reason stays, and fails the check.
  if (infer(op, call, inferred.data()) != AK_OK &&
      std::strstr(message.data(), kUnexplained) == nullptr)
    return;
  const ak_arguments arguments{
      sizeof(ak_arguments),      op.input_count, op.output_count, 0, pointers.data(),
      &pointers[op.input_count], nullptr,        nullptr};
  sink.add(&sink, &arguments);
}

}  // namespace

ak_status reference(const Description& op, const ak_op_call& call, int32_t index, double* values,
                    double* bounds) {
  return capture(call.message, [&] {
    Operands operands(op, call);
    operands.add_outputs(call);
    std::vector<Storage> storage(operands.tensors.size());
    for (size_t i = 0; i < storage.size(); ++i) {
      Tensor& tensor = operands.tensors[i];
      const Tensor dense = dense_in(storage[i], tensor);
      int64_t at = 0;
      for_each_index(tensor, [&](const Index& from) {
        std::memcpy(element_address(dense, at++), element_address(tensor, offset_of(tensor, from)),
                    element_bytes(tensor));
      });
      tensor = op.elementwise ? flattened(dense, operands.rank(0)) : dense;
    }
    operands.run_reference();

    const Tensor& output = operands.tensors[op.input_count + index];
    double largest = 0;
    for_each_index(output, [&](const Index& at) {
      *values = read_element(output, at);
      if (std::isfinite(*values)) largest = std::max(largest, std::fabs(*values));
      ++values;
    });
    double tolerance = default_tolerance(output.dtype);
    if (operands.signature->has_float_coordinates && is_real(output.dtype)) {
      int64_t longest = 0;
      for (const Tensor& tensor : operands.tensors) {
        for (const int64_t extent : shape_of(tensor)) longest = std::max(longest, extent);
      }
      tolerance += 0x1p-21 * static_cast<double>(longest);
    }
    double bound = largest * (op.tolerance < 0 ? tolerance : op.tolerance);
    if (op.tolerance < 0 && is_real(output.dtype)) bound += 0x1p-126;  // Zeros may differ in sign.
    if (op.tolerance < 0 && !is_real(output.dtype) && operands.signature->rounds_floats) bound = 1;
    std::fill_n(bounds, element_count(output), bound);
  });
}

ak_status samples(const Description& op, ak_sample_sink& sink) {
  // Single points, ragged sizes and whole tiles, with a long or a short first dimension, and a
  // video frame's sides.
  static constexpr int64_t kExtents[][AK_MAX_RANK] = {
      {1, 1, 1, 1, 1, 1, 1, 1},    {5, 5, 5, 5, 2, 2, 2, 2},    {67, 19, 3, 2, 2, 1, 2, 1},
      {3, 67, 19, 2, 1, 2, 1, 2},  {37, 37, 37, 2, 1, 1, 1, 1}, {256, 256, 2, 1, 1, 1, 1, 1},
      {9001, 2, 1, 1, 1, 1, 1, 1}, {1920, 7, 3, 1, 1, 1, 1, 1}, {7, 1080, 3, 1, 1, 1, 1, 1}};
  std::array<char, AK_MESSAGE_SIZE> message{};
  return capture(message.data(), [&] {
    for (int i = 0; i < op.signature_count; ++i) {
      const Signature& signature = op.signatures[i];
      for (const auto& extents : kExtents) {
        for (const Form form : {Form::kDense, Form::kStrided})
          offer_sample(op, signature, form, [&](int, int axis) { return extents[axis]; }, sink);
      }
      offer_sample(
          op, signature, Form::kBatched, [](int, int axis) { return kExtents[2][axis]; }, sink);
      offer_sample(
          op, signature, Form::kDense,
          [&](int operand, int axis) { return op.expected_extents[operand][axis]; }, sink);
    }
  });
}

}  // namespace autokernel::derived
