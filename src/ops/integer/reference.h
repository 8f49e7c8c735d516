#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

// The comparison sees results as doubles, so past 2^53 it sees only their high bits.
inline void integer(const ak_op_call& call, double* values, double* /*bounds*/) {
  const ak_tensor& z = *call.outputs[0];
  const std::string_view function = attribute(call, "function").string;
  const auto element = [&](int input, const Index& index) -> int64_t {
    const Tensor tensor = broadcast_to(*call.inputs[input], shape_of(z));
    if (tensor.dtype.bits == 32) return static_cast<int64_t>(read_element(tensor, index));
    int64_t value = 0;
    std::memcpy(&value, element_address(tensor, offset_of(tensor, index)), sizeof value);
    return value;
  };
  for_each_index(z, [&](const Index& index) {
    const int64_t x = element(0, index), y = element(1, index);
    const auto wrapping = static_cast<uint64_t>(x);
    uint64_t result = 0;
    if (function == "add") result = wrapping + y;
    if (function == "subtract") result = wrapping - y;
    if (function == "multiply") result = wrapping * y;
    if (function == "maximum") result = std::max(x, y);
    if (function == "minimum") result = std::min(x, y);
    if ((x < y && function.find("less") == 0) ||
        (x == y && function.find("equal") != std::string_view::npos))
      result = 1;
    *values++ = static_cast<double>(z.dtype.bits == 64 ? static_cast<int64_t>(result)
                                                       : static_cast<int32_t>(result));
  });
}

}  // namespace autokernel::reference
