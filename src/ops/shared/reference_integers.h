// For the references of ops on integers, which a double cannot all hold.
#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

__extension__ using Integer = __int128;

inline Integer integer_at(const ak_tensor& tensor, const Index& index) {
  if (tensor.dtype.bits < 64) return static_cast<int64_t>(read_element(tensor, index));
  uint64_t bits = 0;
  std::memcpy(&bits, element_address(tensor, offset_of(tensor, index)), sizeof bits);
  return tensor.dtype.code == kDLInt ? Integer{static_cast<int64_t>(bits)} : Integer{bits};
}

inline Integer wrapped(Integer value, DLDataType type) {
  const Integer count = Integer{1} << type.bits, low = value & (count - 1);
  return type.code == kDLInt && low >= count / 2 ? low - count : low;
}

inline Integer integer_of(std::string_view function, Integer x, Integer y) {
  const int shift = y < 0 || y > 63 ? 64 : static_cast<int>(y);
  if (function == "add" || function == "sum") return x + y;
  if (function == "subtract") return x - y;
  if (function == "multiply" || function == "product")
    return static_cast<uint64_t>(static_cast<unsigned __int128>(x) * static_cast<uint64_t>(y));
  if (function.substr(0, 3) == "max") return std::max(x, y);
  if (function.substr(0, 3) == "min") return std::min(x, y);
  if (function == "bit_and") return x & y;
  if (function == "bit_or") return x | y;
  if (function == "bit_xor") return x ^ y;
  if (function == "shift_left") return shift > 63 ? 0 : static_cast<uint64_t>(x) << shift;
  if (function == "shift_right") return x >> shift;
  if (function == "equal") return x == y ? 1 : 0;
  if (function == "less") return x < y ? 1 : 0;
  if (function == "less_equal") return x <= y ? 1 : 0;
  if (y == 0) return 0;
  if (function == "quotient") return x / y;
  return function == "remainder" ? x % y : (x % y + y) % y;
}

}  // namespace autokernel::reference
