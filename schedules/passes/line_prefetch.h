// Brings CUDA's small tables into the first-level cache, where a kernel has few warps to hide a
// miss.
#pragma once

#include "schedules/passes/block_steps.h"

namespace autokernel::schedules {

// For a short `input` that is read after `loop`, a cache line in each step of another loop: has it
// in the first-level cache by then.
void prefetch_before(const Halide::Pipeline& pipeline, const std::string& loop,
                     const std::string& input, const Expr& when);

// For `inputs` that each step of `loop` reads, at indices that are clamped: asks for them so many
// steps early.
void prefetch_steps_ahead(const Halide::Pipeline& pipeline, const std::string& loop,
                          const OptionalInputs& inputs, int steps);

}  // namespace autokernel::schedules
