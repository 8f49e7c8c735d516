// A value of f32 may be stored in 16 bits. Some ops then take it as it is, and others get a copy.
#pragma once

#include "src/graph/plan/builder.h"

namespace autokernel::graph {

inline bool is_half(DLDataType type) { return is_real(type) && type.bits == 16; }

bool takes_halves(const Node& node);

// For such a node's call, whose floats may differ in type: makes it in f32 unless they are alike.
void call_in_one_type(Builder& build, const Call& call);

}  // namespace autokernel::graph
