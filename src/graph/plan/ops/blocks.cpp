// Block-quantised weights.
#include "src/graph/plan/ops/quantized.h"

namespace autokernel::graph {
namespace {

void check_blocks(Outline& outline, size_t first) {
  outline.require_type(first, {AK_U8});
  outline.require_type(first + 1, {AK_F32, AK_F16, AK_BF16});
  outline.require_type(first + 2, {AK_U8});
}

void check_block_matmul(Outline& outline) {
  for (const size_t input : {size_t{kData}, size_t{kBlockBias}})
    outline.require_type(input, {AK_F32});
  check_blocks(outline, kWeights);
  outline.require_rank(kData, 1);
  outline.give(AK_F32, outline.input(kData).rank);
}

void infer_block_matmul(Query& query) {
  const Dims& x = query.shape(kData);
  const int64_t depth = query.node.integer("depth");
  if (depth != 0 && !x.empty() && x.back() != depth)
    reject("the input has shape ", x.text(), "; expected rows of ", depth);
  infer_like(ak_block_matmul_op(), query);
}

void emit_block_matmul(Site& site) {
  const Node& node = site.node;
  std::array<Ref, kBlockBias> packed;
  Call call(ak_block_matmul_op(), {}, site.result(),
            {node.attribute("bits"), node.attribute("allow_int8")});
  for (int i = 0; i <= kBlockResidual; ++i) {
    const bool is_packed = node.packed && node.has_input(i) && is_packable(node, i);
    call.operands[i] = is_packed
                           ? &(packed[i] = Ref(*ak_packed_input(node.packed->get(), i), kAbsent))
                           : site.optional(i);
  }
  set_activation(call, node.activation);
  site.build.call(call);
}

void check_block_gather(Outline& outline) {
  check_blocks(outline, 0);
  outline.require_type(3, {AK_I32, AK_I64});
  const int rank = outline.node.has_input(3) ? outline.input(3).rank : 1;
  outline.give(AK_F32, rank == AK_OPEN ? AK_OPEN : rank + 1);
}

void emit_block_gather(Site& site) {
  site.build.call({ak_block_gather_op(),
                   {&site.input(0), &site.input(1), site.optional(2), site.optional(3)},
                   site.result(),
                   {site.node.attribute("bits"), site.node.attribute("columns")}});
}

}  // namespace

const Operators& block_operators() {
  static const Operators all{
      {"block_matmul",
       3,
       5,
       check_block_matmul,
       infer_block_matmul,
       emit_block_matmul,
       0,
       0,
       {int_attribute("bits", 4), int_attribute("allow_int8", 0), int_attribute("depth", 0)},
       residual_suits},
      {"block_gather", 2, 4, check_block_gather,
       [](Query& q) { infer_like(ak_block_gather_op(), q); }, emit_block_gather, 0, 0,
       attributes_of(ak_block_gather_op())}};
  return all;
}

}  // namespace autokernel::graph
