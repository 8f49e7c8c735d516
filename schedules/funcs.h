// Walking a pipeline's Funcs before they are lowered.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Every Func that the pipeline computes, consumers first.
std::vector<ir::Function> funcs_of(const Halide::Pipeline& pipeline);

// The pure definition, then the updates.
std::vector<ir::Definition> stages_of(const ir::Function& func);

// The Func's own variables that a stage loops over, innermost first.
std::vector<Halide::Var> pure_variables(const ir::Function& func, const ir::Definition& stage);

// Whether a value depends on another Func or on a buffer.
bool reads_func(const Expr& value);

// The stage's reads of other Funcs and of buffers.
std::vector<const ir::Call*> reads_of(const ir::Function& func, const ir::Definition& stage);

}  // namespace autokernel::schedules
