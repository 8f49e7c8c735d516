#include "src/graph/builder.h"

#include "src/graph/weights.h"

namespace autokernel::graph {
namespace {

constexpr int64_t kMostFoldedElements = 1024;

Arguments arguments_of(const Inputs& inputs, const std::vector<Ref>& outputs,
                       const Attributes& attributes) {
  return {{inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}, attributes};
}

Order order_like(const Inputs& inputs, const Tensor& result) {
  for (const auto& input : inputs) {
    if (input && same_shape(*input, result) && !repeats(*input)) return order_of(*input);
  }
  return {};
}

Block* reusable_input(const ak_op* op, const Inputs& inputs, const Ref& result) {
  if (op->output_count != 1 || dense_bytes(result) != result.block->bytes) return nullptr;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || (op->inputs[i].flags & AK_OPERAND_IN_PLACE) == 0) continue;
    const Ref& input = *inputs[i];
    const auto shares_it = [&](const auto& other) { return other && other->block == input.block; };
    if (input.block->bytes == result.block->bytes && input.byte_offset == 0 &&
        same_type(input.dtype, result.dtype) && same_shape(input, result) &&
        is_dense(permuted(input, order_of(result))) &&
        std::count_if(inputs.begin(), inputs.end(), shares_it) == 1) {
      return input.block.get();
    }
  }
  return nullptr;
}

}  // namespace

Ref Builder::allocate(const ak_op* op, DLDataType type, const Shape& shape, const Order& order,
                      const Inputs& sources) const {
  Tensor view = laid_out(type, shape, order);
  const auto all = [&](const auto& holds) {
    return std::all_of(sources.begin(), sources.end(),
                       [&](const auto& each) { return !each || holds(*each->block); });
  };
  const bool from_constants = all([](const Block& block) { return block.follows_from_constants; });
  // Scales and lists are worth knowing. Masks, positions and the network itself are left to runs.
  const bool is_slight = element_count(view) <= kMostFoldedElements && op != ak_gemm_op() &&
                         op != ak_conv_op() && op != ak_attention_op();
  if (all([](const Block& block) { return block.known != nullptr; }) &&
      (is_needed_ || from_constants || is_slight)) {
    const Ref whole{Array(type, shape)};
    whole.block->follows_from_constants = from_constants;
    view.data = whole.data;
    return whole.viewed_as(view);
  }
  const Ref result(view, std::make_shared<Block>());
  result.block->bytes = dense_bytes(view);
  return result;
}

Ref Builder::call(const ak_op* op, const Inputs& inputs, const Attributes& attributes,
                  const std::optional<Order>& order) {
  return call_for_all(op, inputs, attributes, order)[0];
}

std::vector<Ref> Builder::call_for_all(const ak_op* op, const Inputs& inputs,
                                       const Attributes& attributes,
                                       const std::optional<Order>& order) {
  std::vector<Ref> outputs;
  for (const Tensor& wanted : infer(op, arguments_of(inputs, {}, attributes))) {
    outputs.push_back(allocate(op, wanted.dtype, shape_of(wanted),
                               order ? *order : order_like(inputs, wanted), inputs));
  }
  record(op, inputs, outputs, attributes);
  return outputs;
}

void Builder::copy(const Ref& source, const Ref& destination) {
  record(ak_strided_copy_op(), {source}, {destination}, {});
}

Ref Builder::reshaped(const Ref& value, const Shape& shape) {
  if (const std::optional<Tensor> view = restrided(value, shape)) return value.viewed_as(*view);
  return reshaped(arranged(value, {}), shape);
}

Ref Builder::arranged(const Ref& value, const Order& order) {
  if (is_dense(order.empty() ? Tensor(value) : permuted(value, order))) return value;
  return call(ak_strided_copy_op(), {value}, {}, order);
}

void Builder::give(const Ref& value) {
  const Block& block = *value.block;
  const bool is_free = is_dense(value) && dense_bytes(value) == block.bytes &&
                       block.input == kAbsent && block.output == kAbsent;
  program_.outputs.push_back(
      is_free || value.is_known() ? value : call(ak_strided_copy_op(), {value}, {}, Order{}));
  if (!value.is_known())
    program_.outputs.back().block->output = static_cast<int>(program_.outputs.size()) - 1;
}

void Builder::record(const ak_op* op, const Inputs& inputs, const std::vector<Ref>& outputs,
                     const Attributes& attributes) {
  Arguments arguments = arguments_of(inputs, outputs, attributes);
  const bool folds = outputs[0].is_known();
  std::vector<Step::Operand> operands;
  const auto place = [&](Tensor& tensor, const Ref& value, bool packs) {
    if (folds && !(packs && value.block->is_only_packed)) return;
    tensor = packs ? packed_form(op, value, attributes, engine_, host_) : on_device(value);
    operands.push_back({value.block, {tensor.data, tensor.byte_offset}});
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    place(*arguments.inputs[i], *inputs[i],
          (op->inputs[i].flags & AK_OPERAND_WEIGHTS) != 0 && is_worth_packing(op, *inputs[i]));
  }
  if (folds) {
    autokernel::call(host_, op, arguments);
    return;
  }
  for (size_t i = 0; i < outputs.size(); ++i) place(arguments.outputs[i], outputs[i], false);
  program_.steps.push_back({node_, Plan(engine_.context(), op, arguments), std::move(operands),
                            reusable_input(op, inputs, outputs[0])});
}

Tensor Builder::on_device(const Ref& value) const {
  Tensor tensor = value;
  tensor.device = engine_.context().wrap(nullptr, AK_U8, {}).device;
  if (on_cpu() || !value.is_known()) return tensor;
  Block& block = *value.block;
  if (!block.uploaded) {
    const Shape whole{static_cast<int64_t>(block.bytes) / element_bytes(value)};
    block.uploaded.emplace(engine_.context(), Tensor(block.known.get(), value.dtype, whole));
  }
  tensor.data = block.uploaded->data;
  return tensor;
}

std::optional<float> known_number(const Ref& value) {
  if (!value.is_known() || element_count(value) != 1) return std::nullopt;
  return static_cast<float>(read_element(value, {}));
}

Ref known_scalar(float value) { return Ref(Array::copy_of(Tensor(&value, {}))); }

Ref known_integers(const Shape& values, const Shape& shape, DLDataType type) {
  const Array array(type, shape);
  store_integers(values, element_bytes(array), array.memory.get());
  return Ref(array);
}

}  // namespace autokernel::graph
