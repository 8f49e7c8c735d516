#include "src/ops/shared/blocks.h"

namespace autokernel::ops {

Blocks::Blocks(const ak_op_call& call, int32_t first, const ak_attribute& width)
    : place(first),
      weights(*call.inputs[first]),
      scales(*call.inputs[first + 1]),
      bits(width.integer == 4 ? 4 : 8) {
  if (width.integer != bits) reject("bits is ", width.integer, "; expected 4 or 8");
  require_type("weights", weights, {AK_U8});
  require_type("scales", scales, {AK_F32, AK_F16, AK_BF16});
  if (weights.rank != 3)
    reject("weights has shape ", shape_text(weights), "; expected (row, block, byte)");
  rows = weights.shape[0], count = weights.shape[1], size = weights.shape[2] * 8 / bits;
  if (size < contract::kSmallestBlock || size > contract::kLargestBlock ||
      (size & (size - 1)) != 0) {
    reject("the block size is ", size, ", by the weights' shape ", shape_text(weights),
           "; expected a power of two from ", contract::kSmallestBlock, " to ",
           contract::kLargestBlock);
  }
  if (shape_of(scales) != Shape{rows, count})
    reject("scales has shape ", shape_text(scales), "; expected (", rows, ", ", count, ")");
  const ak_tensor* given = call.inputs[first + 2];
  if (given == nullptr) return;
  zero_points = *given;
  require_type("zero_points", *given, {AK_U8});
  const int64_t packed = divide_up(count * bits, 8);
  if (shape_of(*given) != Shape{rows, count} && shape_of(*given) != Shape{rows, packed}) {
    reject("zero_points has shape ", shape_text(*given), "; expected (", rows, ", ", count, ")",
           packed != count ? concat(" or (", rows, ", ", packed, ")") : "");
  }
}

void Blocks::require_depth(const char* name, int64_t depth) const {
  if (depth <= 0 || divide_up(depth, size) != count)
    reject(name, " is ", depth, "; expected a number that ends in the last of ", count,
           " blocks of ", size);
}

void Blocks::describe(Launch& launch) const {
  const auto matrix = [](int32_t operand, const Tensor& tensor) {
    return View(operand)
        .dimension(tensor.shape[1], tensor.strides[1])
        .dimension(tensor.shape[0], tensor.strides[0]);
  };
  const bool is_narrow = scales.dtype.bits == 16;
  View bytes(place);
  for (const int axis : {2, 1, 0}) bytes.dimension(weights.shape[axis], weights.strides[axis]);
  launch.bind("weights", bytes)
      .bind("block_scales", matrix(is_narrow ? AK_VIEW_UNUSED : place + 1, scales))
      .bind("narrow_scales", matrix(is_narrow ? place + 1 : AK_VIEW_UNUSED, scales))
      .bind("zero_points",
            zero_points ? matrix(place + 2, *zero_points) : matrix(AK_VIEW_UNUSED, scales))
      .set("bits", bits)
      .set("scale_format", !is_narrow                        ? 0
                           : same_type(scales.dtype, AK_F16) ? 1
                                                             : 2)
      .set("has_zero_points", zero_points.has_value())
      .set("halved_zero_points",
           bits == 4 && zero_points && zero_points->shape[1] == divide_up(count, 2));
}

}  // namespace autokernel::ops
