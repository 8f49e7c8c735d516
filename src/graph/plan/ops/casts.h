#pragma once

#include "src/graph/plan/builder.h"

namespace autokernel::graph {

inline bool is_integer(DLDataType type) { return type.code == kDLInt || type.code == kDLUInt; }

// Kernels compute with integers of 32 and 64 bits, so narrower ones and bools become i32.
Ref widened(Builder& build, const Ref& integers);

// A view of each element's lowest bits.
Ref low_bits(Ref integers, DLDataType type);

}  // namespace autokernel::graph
