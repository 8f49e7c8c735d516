// For the references of ops on block-quantised weights.
#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

// Element `k` of a row. `operands` are the weights, the scales and the zero points.
inline double block_weight(const ak_op_call& call, const ak_tensor* const* operands, int64_t row,
                           int64_t k) {
  const int64_t per_byte = 8 / attribute(call, "bits").integer,
                size = operands[0]->shape[2] * per_byte;
  const auto half = [](double byte, int64_t which) {
    return static_cast<double>((static_cast<int>(byte) >> (4 * (which % 2))) & 15);
  };
  const int64_t block = k / size;
  double weight = read_element(*operands[0], {row, block, k % size / per_byte}),
         zero_point = per_byte == 2 ? 8 : 128;
  if (per_byte == 2) weight = half(weight, k);
  if (const ak_tensor* given = operands[2]) {
    const bool is_halved = per_byte == 2 && 2 * given->shape[1] <= operands[1]->shape[1] + 1;
    zero_point = is_halved ? half(read_element(*given, {row, block / 2}), block)
                           : read_element(*given, {row, block});
  }
  return (weight - zero_point) * read_element(*operands[1], {row, block});
}

}  // namespace autokernel::reference
