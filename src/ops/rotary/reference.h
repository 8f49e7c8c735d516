#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

inline void rotary(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& input = *call.inputs[0];
  const int last = input.rank - 1;
  Shape angles = shape_of(input);
  const int64_t pairs = angles[last] = call.inputs[1]->shape[call.inputs[1]->rank - 1];
  const bool by_halves = std::string_view(attribute(call, "pairing").string) == "halves";
  for_each_index(input, [&](const Index& at) {
    double own = read_element(input, at), other = 0;
    if (at[last] < 2 * pairs) {
      const bool is_second = by_halves ? at[last] >= pairs : at[last] % 2 == 1;
      Index partner = at, angle = at;
      partner[last] += (is_second ? -1 : 1) * (by_halves ? pairs : 1);
      angle[last] = by_halves ? at[last] % pairs : at[last] / 2;
      own *= read_element(broadcast_to(*call.inputs[1], angles), angle);
      other = (is_second ? 1 : -1) * read_element(input, partner) *
              read_element(broadcast_to(*call.inputs[2], angles), angle);
    }
    *values++ = own + other;
    *bounds++ = 3 * kRoundoff * (std::fabs(own) + std::fabs(other)) + kSmallestNormal;
  });
}

}  // namespace autokernel::reference
