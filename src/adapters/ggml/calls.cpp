#include "src/adapters/ggml/calls.h"

#include "src/adapters/ggml/buffers.h"

namespace autokernel::ggml {
namespace {

using Node = ggml_tensor;
using Result = std::optional<Call>;

std::optional<DLDataType> type_of(const ggml_tensor& tensor) {
  switch (tensor.type) {
    case GGML_TYPE_F32:
      return AK_F32;
    case GGML_TYPE_F16:
      return AK_F16;
    case GGML_TYPE_BF16:
      return AK_BF16;
    case GGML_TYPE_I32:
      return AK_I32;
    case GGML_TYPE_I64:
      return AK_I64;
    default:
      return std::nullopt;
  }
}

// Its first `rank` axes, in our order.
Tensor view_of(const ggml_tensor& tensor, int rank = GGML_MAX_DIMS) {
  Tensor view(tensor.data, type_of(tensor).value_or(AK_U8), {});
  view.rank = rank;
  for (int axis = 0; axis < rank; ++axis) {
    view.shape[rank - 1 - axis] = tensor.ne[axis];
    view.strides[rank - 1 - axis] = static_cast<int64_t>(tensor.nb[axis]) / element_bytes(view);
  }
  return located(tensor, view);
}

bool is_addressable(const ggml_tensor& tensor) {
  const size_t size = ggml_type_size(tensor.type);
  return type_of(tensor) && ggml_nbytes(&tensor) / std::min<size_t>(size, 4) <= AK_MAX_ELEMENTS &&
         std::all_of(tensor.nb, tensor.nb + GGML_MAX_DIMS,
                     [&](size_t step) { return step % size == 0; });
}

bool is_f32(const ggml_tensor& tensor) { return tensor.type == GGML_TYPE_F32; }
bool is_matrix(const ggml_tensor& tensor) { return tensor.ne[2] * tensor.ne[3] == 1; }
float real_of(const Node& node, int which) { return ggml_get_op_params_f32(&node, which); }

// So that a later ggml's new options are not ignored.
bool has_no_options_from(const Node& node, int first) {
  return std::all_of(node.op_params + first, std::end(node.op_params),
                     [](int32_t word) { return word == 0; });
}

Tensor one() {
  static constexpr float kOne = 1;
  return {&kOne, {}};
}

Call call_of(const ak_op* op, std::vector<std::optional<Tensor>> inputs, const Tensor& output,
             std::vector<ak_attribute> attributes = {}) {
  return {op, {std::move(inputs), {output}, std::move(attributes)}};
}

ak_attribute function(const char* name) { return string_attribute("function", name); }

Result arithmetic(const Node& node, const char* name) {
  Call call = call_of(name != nullptr ? ak_binary_op() : ak_add_op(),
                      {view_of(*node.src[0]), view_of(*node.src[1])}, view_of(node));
  if (name != nullptr) call.arguments.attributes = {function(name)};
  return call;
}

Result scale(const Node& node) {
  if (!has_no_options_from(node, 1)) return {};
  return call_of(ak_binary_op(), {view_of(*node.src[0]), Tensor(node.op_params, AK_F32, {})},
                 view_of(node), {function("multiply")});
}

Result unary(const Node& node) {
  const auto as = [&](const char* name, float p = 0) {
    return call_of(ak_unary_op(), {view_of(*node.src[0])}, view_of(node),
                   {function(name), float_attribute("p", p)});
  };
  switch (ggml_get_unary_op(&node)) {
    case GGML_UNARY_OP_GELU:
      return as("gelu_tanh");
    case GGML_UNARY_OP_GELU_ERF:
      return as("gelu");
    case GGML_UNARY_OP_SILU:
      return as("swish", 1);
    case GGML_UNARY_OP_RELU:
      return as("clamp");
    case GGML_UNARY_OP_TANH:
      return as("tanh");
    case GGML_UNARY_OP_SIGMOID:
      return as("sigmoid");
    default:
      return {};
  }
}

// With one source, the gate is one half of each row.
Result gated(const Node& node) {
  const auto as = [&](const char* name) -> Result {
    const auto operand = [&](int which) {
      const int64_t half = which ^ node.op_params[1], width = node.ne[0];
      return node.src[1] != nullptr ? view_of(*node.src[which])
                                    : view_of(*node.src[0]).sliced(3, half * width, width);
    };
    if (!has_no_options_from(node, 2)) return {};
    return call_of(ak_gated_op(), {operand(0), operand(1)}, view_of(node), {function(name)});
  };
  switch (ggml_get_glu_op(&node)) {
    case GGML_GLU_OP_SWIGLU:
      return as("silu");
    case GGML_GLU_OP_GEGLU:
      return as("gelu_tanh");
    case GGML_GLU_OP_GEGLU_ERF:
      return as("gelu");
    case GGML_GLU_OP_REGLU:
      return as("relu");
    default:
      return {};
  }
}

Result norm(const Node& node) {
  if (!has_no_options_from(node, 1)) return {};
  const bool centres = node.op == GGML_OP_NORM;
  return call_of(centres ? ak_layer_norm_op() : ak_rms_norm_op(),
                 {view_of(*node.src[0]), centres ? std::optional(one()) : std::nullopt},
                 view_of(node), {float_attribute("epsilon", real_of(node, 0))});
}

// llama.cpp tries each buffer type with an empty buffer. Unpacked weights would be packed in every
// call, so refusing them sends them on to the other type.
bool is_unpacked_weight(const ggml_tensor& matrix) {
  const ggml_backend_buffer* buffer = whole_of(matrix).buffer;
  return buffer != nullptr && !is_packed(matrix) &&
         (buffer->size == 0 || buffer->usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
}

Result matmul(const Node& node) {
  const ggml_tensor &weights = *node.src[0], &input = *node.src[1];
  if (!is_matrix(weights) || !is_f32(input) || !is_addressable(input)) return {};
  const char* encoding = encoding_of(weights.type);
  if (encoding == nullptr) {
    if (!is_addressable(weights)) return {};
    return call_of(ak_gemm_op(), {view_of(input), view_of(weights, 2)}, view_of(node),
                   {int_attribute("transpose_b", 1)});
  }
  if (!has_no_options_from(node, 1) || (is_packed(weights) && weights.view_src != nullptr) ||
      weights.nb[0] != ggml_type_size(weights.type) || !fits_when_packed(weights))
    return {};
  return call_of(ak_gguf_matmul_op(), {view_of(input), weights_of(weights)}, view_of(node),
                 {string_attribute("encoding", encoding)});
}

Result rope(const Node& node) {
  const int32_t mode = node.op_params[2];
  if ((mode != GGML_ROPE_TYPE_NORMAL && mode != GGML_ROPE_TYPE_NEOX) ||
      !has_no_options_from(node, 11) || !ggml_is_contiguous(node.src[1]))
    return {};
  const Tensor table(nullptr, AK_F32, {node.ne[2], 1, node.op_params[1] / 2});
  return call_of(
      ak_rotary_op(), {view_of(*node.src[0]), table, table}, view_of(node),
      {string_attribute("pairing", mode == GGML_ROPE_TYPE_NEOX ? "halves" : "neighbours")});
}

Result set_rows(const Node& node) {
  return call_of(ak_scatter_rows_op(), {view_of(*node.src[0]), view_of(*node.src[1], 3)},
                 view_of(node),
                 {int_attribute("capacity", node.ne[1]),
                  string_attribute("to", is_f32(node) ? "f32" : "f16")});
}

Result get_rows(const Node& node) {
  if (!is_matrix(*node.src[0]) || !is_matrix(node)) return {};
  return call_of(ak_gather_op(), {view_of(*node.src[0], 2), view_of(*node.src[1], 1)},
                 view_of(node, 2));
}

// The result may have another shape.
Result copy(const Node& node) {
  const Tensor source = view_of(*node.src[0]);
  if (!ggml_is_contiguous(&node) ||
      (node.view_src != nullptr && node.view_src == node.src[0]->view_src))
    return {};
  const Tensor result = located(node, {node.data, view_of(node).dtype, shape_of(source)});
  if (node.type == node.src[0]->type) return call_of(ak_strided_copy_op(), {source}, result);
  if (!is_f32(*node.src[0]) || node.type != GGML_TYPE_F16) return {};
  return call_of(ak_cast_op(), {source}, result, {string_attribute("to", "f16")});
}

Result attention(const Node& node) {
  const ggml_tensor &query = *node.src[0], &key = *node.src[1], &value = *node.src[2];
  const auto is_cache = [](const ggml_tensor& each) {
    return is_f32(each) || each.type == GGML_TYPE_F16;
  };
  const bool has_slopes = real_of(node, 1) != 0;
  if (!is_f32(query) || !is_cache(key) || !is_cache(value) || has_slopes ||
      !has_no_options_from(node, 5) ||
      std::any_of(node.src + 4, std::end(node.src),
                  [](const Node* more) { return more != nullptr; }))
    return {};
  std::optional<Tensor> mask;
  if (node.src[3] != nullptr) mask = view_of(*node.src[3]).sliced(2, 0, query.ne[1]);
  return call_of(
      ak_attention_op(), {view_of(query), view_of(key), view_of(value), mask},
      view_of(node).transposed(1, 2),
      {float_attribute("scale", real_of(node, 0)), float_attribute("soft_cap", real_of(node, 2)),
       int_attribute("zero_empty_rows", 1)});
}

Result unchecked_call_for(const Node& node) {
  if (!is_addressable(node)) return {};
  if (node.op == GGML_OP_MUL_MAT) return matmul(node);
  if (std::any_of(node.src, std::end(node.src),
                  [](const Node* each) { return each != nullptr && !is_addressable(*each); }))
    return {};
  switch (node.op) {
    case GGML_OP_SET_ROWS:
      return set_rows(node);
    case GGML_OP_CPY:
    case GGML_OP_CONT:
    case GGML_OP_DUP:
      return copy(node);
    default:
      break;
  }
  if (!is_f32(node)) return {};
  switch (node.op) {
    case GGML_OP_ADD:
      return arithmetic(node, nullptr);
    case GGML_OP_SUB:
      return arithmetic(node, "subtract");
    case GGML_OP_MUL:
      return arithmetic(node, "multiply");
    case GGML_OP_DIV:
      return arithmetic(node, "divide");
    case GGML_OP_SCALE:
      return scale(node);
    case GGML_OP_UNARY:
      return unary(node);
    case GGML_OP_GLU:
      return gated(node);
    case GGML_OP_NORM:
    case GGML_OP_RMS_NORM:
      return norm(node);
    case GGML_OP_ROPE:
      return rope(node);
    case GGML_OP_GET_ROWS:
      return get_rows(node);
    case GGML_OP_FLASH_ATTN_EXT:
      return attention(node);
    default:
      return {};
  }
}

// The op's own checks refuse the types and the ways of repeating that it lacks.
bool is_valid(const Call& call) {
  Tensor inferred;
  ak_tensor* outputs = &inferred;
  const Tensor& wanted = call.arguments.outputs[0];
  return call.arguments.with_c_arguments(
             [&](auto* given) { return ak_infer(call.op, given, &outputs); }) == AK_OK &&
         same_shape(inferred, wanted) && same_type(inferred.dtype, wanted.dtype);
}

bool overlap(const ggml_tensor& a, const ggml_tensor& b) {
  const auto *first = static_cast<const char*>(a.data), *second = static_cast<const char*>(b.data);
  return first < second + ggml_nbytes(&b) && second < first + ggml_nbytes(&a);
}

bool is_same_memory(const ggml_tensor& a, const ggml_tensor& b) {
  return a.data == b.data && ggml_are_same_shape(&a, &b) && ggml_are_same_stride(&a, &b);
}

}  // namespace

bool is_free(const Node& node) {
  return node.op == GGML_OP_NONE || node.op == GGML_OP_VIEW || node.op == GGML_OP_RESHAPE ||
         node.op == GGML_OP_PERMUTE || node.op == GGML_OP_TRANSPOSE || ggml_is_empty(&node);
}

Result call_for(const Node& node) {
  Result call = unchecked_call_for(node);
  return call && is_valid(*call) ? call : std::nullopt;
}

Result claimed_call_for(const Node& node) {
  Result call = call_for(node);
  return call && call->op == ak_gguf_matmul_op() && is_unpacked_weight(*node.src[0]) ? std::nullopt
                                                                                     : call;
}

bool absorb(Call& call, const Node& node, const Node& reader) {
  const bool scales = node.op == GGML_OP_RMS_NORM && reader.op == GGML_OP_MUL;
  const bool adds = call.op == ak_gguf_matmul_op() && reader.op == GGML_OP_ADD;
  if ((!scales && !adds) || (reader.src[0] == &node) == (reader.src[1] == &node)) return false;
  const Node &other = *reader.src[reader.src[0] == &node ? 1 : 0],
             &input = *node.src[scales ? 0 : 1];
  // ggml may give the reader memory that the node has done with.
  if (!is_f32(other) || !is_addressable(other) ||
      (overlap(reader, input) && !(scales && is_same_memory(reader, input))) ||
      (overlap(reader, other) && !(adds && is_same_memory(reader, other))) ||
      (adds && overlap(reader, *node.src[0])))
    return false;
  Call fused = call;
  fused.arguments.inputs.resize(scales ? 2 : 4);
  fused.arguments.inputs.back() = view_of(other);
  fused.arguments.outputs[0] = view_of(reader);
  if (!is_valid(fused)) return false;
  call = std::move(fused);
  return true;
}

}  // namespace autokernel::ggml
