#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Makes each branch() in a stored value a real branch that holds all of its work. Halide would
// lift repeated subexpressions out of it, loads included, and so compute them on both sides. Stops
// the build if a condition differs between a vector's lanes.
void take_branches(const Halide::Pipeline& pipeline);

}  // namespace autokernel::schedules
