#pragma once

#include <cstdint>

namespace autokernel::graph {

// The inputs of attention, and of one that came in pieces. Where the keys or the values were
// reshaped, as they are when heads are repeated, it has the value before that, and reads the shape
// of the one after.
enum AttentionInput : uint8_t {
  kQuery,
  kKey,
  kValue,
  kMask,
  kLengths,
  kStarts,
  kDivisor,
  kFactor,
  kQueryFactor,
  kKeyFactor,
  kKeyAxes  // The keys' transposition, if they come before it.
};

}  // namespace autokernel::graph
