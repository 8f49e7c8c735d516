// Steps for a GPU's block whose stages are unrolled in its threads' registers.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Each buffer, and when it is there.
using OptionalInputs = std::vector<std::pair<std::string, Expr>>;

// For inputs of which each block reads one element: loads it once, at the block's start.
void load_once(const Halide::Pipeline& pipeline, const OptionalInputs& inputs,
               const std::string& loop);

// For a loop whose stages are all in registers: drops the barriers between them. Stops the build if
// it touches shared memory.
void let_warps_run_apart(const Halide::Pipeline& pipeline, const std::string& loop);

// For updates of `func` that are a branch() to a new value or to the old one: neighbouring stores
// with the same condition share one test, which skips them all.
void skip_updates_together(const Halide::Pipeline& pipeline, const std::string& func);

// For `func`, which is computed in each step of `loop` from other fragments each time: gives it a
// version for each step, and leaves the rest of the loop's code single.
void version_for_steps(const Halide::Pipeline& pipeline, const std::string& func,
                       const std::string& loop, int most_steps);

}  // namespace autokernel::schedules
