// How the default schedule runs one stage, whose pure variables are `axes`.
#pragma once

#include "schedules/default.h"
#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Puts a reduction's loops inside `loops`, and only `innermost` inside them.
void order_loops(Halide::Stage stage, const ir::Definition& definition,
                 std::vector<Halide::VarOrRVar> innermost, const std::vector<Halide::Var>& loops);

void default_stage_on_cpu(Halide::Stage stage, const ir::Definition& definition,
                          const std::vector<Halide::Var>& axes, int lanes,
                          const DefaultTuning& tuning);

void default_stage_on_gpu(Halide::Stage stage, const ir::Definition& definition,
                          const std::vector<Halide::Var>& axes,
                          const Halide::OutputImageParam& output, const DefaultTuning& tuning);

}  // namespace autokernel::schedules
