#pragma once

#include "Halide.h"

namespace autokernel::codegen {

// An outline of a lowered pipeline: its loops, allocations, barriers and stores.
std::string describe_loop_nest(const Halide::Internal::Stmt& statement);

}  // namespace autokernel::codegen
