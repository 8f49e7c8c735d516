// Loops whose steps depend on what earlier ones found, as the online softmax's do. Halide lets no
// Func read one that is made from it.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Makes each read of `stand_in` one of `state`, as the steps so far have left it. Both are stored
// at one level, with the same bounds; the stand-in's own values are dropped.
void feed_back(const Halide::Pipeline& pipeline, const Halide::Func& state,
               const Halide::Func& stand_in);

// After that, for value `part` of the state, which each step only copies from `func`: keeps it in
// the place of `func`, whose first definition may read it only at its own point.
void keep_in_place(const Halide::Pipeline& pipeline, const Halide::Func& state, int part,
                   const Halide::Func& func);

// `value`, in an update whose loop needs only so many `steps`.
Expr within_steps(const Expr& steps, const Expr& value);

// Gives the loops over `variable` that extent, which may differ from block to block.
void end_loop_early(const Halide::Pipeline& pipeline, const std::string& variable);

}  // namespace autokernel::schedules
