#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Makes directly nested parallel loops one loop, so that the pool sees all of their tasks. Fusing
// them in the schedule would do the same, but Halide then overestimates what a task allocates.
// Stops the build if an inner loop's bounds depend on an outer one.
void collapse_parallel_loops(const Halide::Pipeline& pipeline);
Stmt with_parallel_loops_collapsed(const Stmt& statement);

}  // namespace autokernel::schedules
