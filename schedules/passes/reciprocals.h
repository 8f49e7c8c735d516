#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// A GPU has no integer division. Where a kernel's divisor is the same in all of its threads, the
// host works out a reciprocal, and the kernel multiplies by that.
Stmt divide_by_reciprocals(const Stmt& statement);

}  // namespace autokernel::schedules
