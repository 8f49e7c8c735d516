#pragma once

#include "src/ops/shared/reference_gguf.h"

namespace autokernel::reference {

inline void gguf_matmul(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &input = *call.inputs[0], &weights = *call.inputs[1], &output = *call.outputs[0];
  const int last = input.rank - 1;
  const int64_t depth = input.shape[last];
  const std::vector<GgufWeight> matrix = gguf_weights(call, weights);
  for_each_index(output, [&](const Index& at) {
    double sum = 0, magnitude = 0, rounding = 0;
    for (const ak_tensor* given : {call.inputs[2], call.inputs[3]}) {
      const double addend =
          given != nullptr ? read_element(broadcast_to(*given, shape_of(output)), at) : 0;
      sum += addend, magnitude += std::fabs(addend);
    }
    Index place = at;
    for (int64_t start = 0; start < depth; start += 32) {
      double largest = 0x1p-100, run = 0;
      for (place[last] = start; place[last] < start + 32; ++place[last]) {
        const double x = read_element(input, place);
        const GgufWeight& weight = matrix[at[last] * depth + place[last]];
        sum += x * weight.value, magnitude += std::fabs(x) * weight.size;
        largest = std::max(largest, std::fabs(x)), run += std::fabs(weight.value);
      }
      rounding += run * largest / 253;  // Each element may be half a step off.
    }
    *values++ = sum;
    *bounds++ =
        (static_cast<double>(depth) / 16 + 8) * kRoundoff * magnitude + rounding + kSmallestNormal;
  });
}

}  // namespace autokernel::reference
