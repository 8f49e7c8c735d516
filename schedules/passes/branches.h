#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Makes each branch() in a stored value a real branch that holds all of its work. Halide would
// lift repeated subexpressions out of it, loads included, and so compute them on both sides. Stops
// the build if a condition differs between a vector's lanes.
void take_branches(const Halide::Pipeline& pipeline);

// The same where one of these Funcs is a branch whose sides may be branches: only the tests on the
// way to one side are made. It comes before take_branches().
void branch_in_trees(const Halide::Pipeline& pipeline, const std::vector<std::string>& funcs);

// For loops over `variable` that only store one value: tests its branches before the loops, and
// gives each side loops of its own. Stops the build if the value does not start with a branch that
// the loops leave alone.
void branch_outside(const Halide::Pipeline& pipeline, const std::string& variable);

}  // namespace autokernel::schedules
