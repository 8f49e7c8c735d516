// What a kernel is told to do at run time. Host sides and generators both read these lists.
#pragma once

#include <array>

namespace autokernel::choices {

inline constexpr std::array kUnary{"clamp",   "leaky_relu", "hard_sigmoid", "hard_swish",
                                   "sqrt",    "exp",        "erf",          "tanh",
                                   "sigmoid", "gelu",       "gelu_tanh",    "swish"};
inline constexpr std::array kBinary{"multiply", "subtract", "divide",
                                    "maximum",  "minimum",  "power"};

// How cast reads or writes the side that is not f32.
enum class Format {
  kUnsigned,
  kSigned,
  kBool,
  kHalf,
  kBFloat,
  kUnsignedPair,
  kSignedPair,
  kDouble
};

}  // namespace autokernel::choices
