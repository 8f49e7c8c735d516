// LLVM's strength reduction works a clamped address out again in each iteration of an inner loop.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// For a CPU: the same value, behind a fence that LLVM cannot see through and that emits nothing.
Expr fenced(const Expr& index);

// LLVM gives registers to the deepest loops. This is `loop`, once, within another.
Stmt as_hottest(const Stmt& loop);

// Finds where each of the loop's vector loads starts just once, behind that fence.
Stmt with_row_starts_fixed(const ir::For* loop);

// The same for each loop over `variable`.
void fix_row_starts(const Halide::Pipeline& pipeline, const std::string& variable);

}  // namespace autokernel::schedules
