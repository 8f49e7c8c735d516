#include "src/graph/weights.h"

#include "src/graph/views.h"

namespace autokernel::graph {
namespace {

// Padding may change with the input's shape, and the weights must be packed only once.
bool affects_packing(const ak_attribute& attribute) {
  const std::string_view name = attribute.name;
  return name == "groups" || name == "allow_winograd" || name.rfind("stride", 0) == 0 ||
         name.rfind("dilation", 0) == 0;
}

// Tensor cores cut the other bits off, which over many layers would shrink the results.
void round_to_tf32(const Array& weights) {
  auto* bits = static_cast<uint32_t*>(weights.data);
  std::transform(bits, bits + element_count(weights), bits, [](uint32_t each) {
    const bool could_overflow = (each & 0x7fffffff) >= 0x7f7ff000;
    return could_overflow ? each : (each + 0x1000) & ~0x1fffU;
  });
}

// A GPU keeps weights as they come. Its tiles and tensor cores read them along the depth, and its
// depthwise kernel along the channels.
Array arranged_for_gpu(const Ref& weights, const Engine& engine, const Context& host) {
  const Order order = weights.rank == 2       ? Order{1, 0}
                      : weights.shape[1] == 1 ? Order{1, 2, 3, 0}
                                              : channels_last();
  Array result(weights.dtype, shape_of(weights));
  const Tensor layout = laid_out(weights.dtype, shape_of(weights), order);
  std::copy_n(layout.strides, layout.rank, result.strides);
  strided_copy(host, weights, result);
  if (engine.allowed().tf32 && engine.context().device().backend == AK_BACKEND_CUDA &&
      weights.shape[1] > 1)
    round_to_tf32(result);
  return result;
}

}  // namespace

// Not a batch of matrices, and not a broadcast, which packing would multiply.
bool is_worth_packing(const ak_op* op, const Ref& value) {
  return value.is_known() && !is_empty(value) && !repeats(value) &&
         (op == ak_conv_op() || (op == ak_gemm_op() && value.rank == 2));
}

Tensor packed_form(const ak_op* op, const Ref& weights, const std::vector<ak_attribute>& attributes,
                   const Engine& engine, const Context& host) {
  std::vector<ak_attribute> relevant;
  std::string key = concat(op->name, weights.byte_offset, shape_text(weights),
                           shape_text(Shape(weights.strides, weights.strides + weights.rank)));
  for (const ak_attribute& attribute : attributes) {
    if (!affects_packing(attribute)) continue;
    relevant.push_back(attribute);
    key += concat(",", attribute.integer);
  }
  Block& block = *weights.block;
  if (const auto found = block.packed.find(key); found != block.packed.end())
    return found->second.tensor();
  if (block.is_only_packed && !block.packed.empty())
    fail(AK_INTERNAL_ERROR, "weights that have been freed are wanted in a second form");
  std::optional<Array> moved;
  if (!engine.on_cpu() && (op == ak_conv_op() || engine.allowed().tf32))
    moved = arranged_for_gpu(weights, engine, host);
  const Tensor source = moved ? Tensor(*moved) : Tensor(weights);
  const auto added =
      block.packed.emplace(key, PackedWeights(engine.context(), op, source, relevant)).first;
  if (block.is_only_packed) block.known = std::make_shared<char>();  // It still counts as known.
  return added->second.tensor();
}

}  // namespace autokernel::graph
