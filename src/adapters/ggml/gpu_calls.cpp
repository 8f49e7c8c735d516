#include "src/adapters/ggml/gpu_calls.h"

namespace autokernel::ggml {
namespace {

// With more rows, it pays to decode the weights once, for gemm.
constexpr int64_t kMostStreamedRows = 8;
constexpr int64_t kMostDecodedWeights = 128 << 20;

bool is_f16(const std::optional<Tensor>& tensor) { return same_type(tensor->dtype, AK_F16); }

Call cast(const Tensor& from, const Tensor& to) {
  return {ak_cast_op(),
          {{from}, {to}, {string_attribute("to", to.dtype.bits == 16 ? "f16" : "f32")}}};
}

}  // namespace

bool runs_on(const Context& gpu, Call call) {
  const auto move = [&](Tensor& tensor) { tensor.device = gpu.wrap(nullptr, AK_U8, {}).device; };
  for (std::optional<Tensor>& input : call.arguments.inputs) {
    if (input) move(*input);
  }
  move(call.arguments.outputs[0]);
  return supports(gpu, call.op, call.arguments);
}

std::vector<Call> GpuCalls::calls_for(Call call, Memory& held) {
  std::vector<std::optional<Tensor>>& inputs = call.arguments.inputs;
  for (std::optional<Tensor>& input : inputs) {
    if (input && input->device.device_type == kDLCPU)
      input = *held.emplace_back(std::make_shared<DeviceTensor>(gpu_, *input));
  }
  const Tensor& output = call.arguments.outputs[0];
  if (call.op == ak_gguf_matmul_op() || (call.op == ak_gemm_op() && inputs[1]->dtype.bits == 16)) {
    const int64_t columns = output.shape[3], depth = inputs[0]->shape[3];
    if (element_count(output) > kMostStreamedRows * columns &&
        columns * depth <= kMostDecodedWeights)
      return on_decoded_weights(call, held);
  }
  const bool has_tensor_cores = gpu_.device().capability >= 75;
  if (call.op == ak_attention_op() && has_tensor_cores && is_f16(inputs[1]) && is_f16(inputs[2]))
    return in_halves(std::move(call), held);
  return {std::move(call)};
}

// TF32 keeps as many of the input's bits as ggml does for f16 weights, and more than for others.
std::vector<Call> GpuCalls::on_decoded_weights(const Call& matmul, Memory& held) {
  const Tensor stored = *matmul.arguments.inputs[1];
  const Tensor weights =
      scratch(AK_F32, {stored.shape[0], matmul.arguments.inputs[0]->shape[3]}, held);
  Call gemm{ak_gemm_op(), matmul.arguments};
  gemm.arguments.inputs[1] = weights;
  gemm.arguments.attributes = {int_attribute("transpose_b", 1), int_attribute("allow_tf32", 1)};
  if (matmul.op == ak_gemm_op()) return {cast(stored, weights), gemm};
  return {{ak_gguf_unpack_op(),
           {{stored}, {weights}, {matmul.arguments.attributes[0], string_attribute("to", "f32")}}},
          gemm};
}

// ggml rounds the queries to the keys' type too. A mean of f16 values cannot overflow.
std::vector<Call> GpuCalls::in_halves(Call attention, Memory& held) {
  const Tensor query = *attention.arguments.inputs[0], output = attention.arguments.outputs[0];
  const int64_t features = std::max(query.shape[3], output.shape[3]);
  const Tensor both =
      scratch(AK_F16, {2, query.shape[0], query.shape[1], query.shape[2], features}, held);
  const auto half = [&](int64_t which, const Tensor& like) {
    Tensor view(both.data, AK_F16, shape_of(like));
    view.device = both.device, view.byte_offset = 2 * which * both.strides[0];
    return view;
  };
  const Tensor narrow_query = half(0, query), narrow_output = half(1, output);
  attention.arguments.inputs[0] = narrow_query, attention.arguments.outputs[0] = narrow_output;
  return {cast(query, narrow_query), std::move(attention), cast(narrow_output, output)};
}

Tensor GpuCalls::scratch(DLDataType type, const Shape& shape, Memory& held) {
  const int64_t words = element_count(Tensor(nullptr, type, shape)) * type.bits / 32 + 1;
  if (!scratch_ || scratch_->shape[0] < words)
    scratch_ = std::make_shared<DeviceTensor>(gpu_, AK_I32, Shape{words});
  if (held.empty() || held.back() != scratch_) held.push_back(scratch_);
  return gpu_.wrap(scratch_->data, type, shape);
}

}  // namespace autokernel::ggml
