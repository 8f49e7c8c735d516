#pragma once

#include "autokernel/op.hpp"

namespace autokernel::ops {

// Launches tensor cores, if the call is all in f16 or all in bf16, and one of their kernels suits
// it.
bool attend_in_tiles(const ak_op_call& call, Planner& planner);

}  // namespace autokernel::ops
