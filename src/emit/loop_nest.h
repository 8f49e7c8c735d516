#pragma once

#include "Halide.h"

namespace autokernel::emit {

// An outline of a lowered pipeline: its loops, allocations, barriers and stores.
std::string describe_loop_nest(const Halide::Internal::Stmt& statement);

}  // namespace autokernel::emit
