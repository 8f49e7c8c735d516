#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// For a GPU loop over `variable` that fills shared memory from the inputs and then computes on it:
// loads the next step's inputs into registers while this step computes, and alternates between two
// copies of the shared memory, which leaves one barrier a step. Stops the build unless every thread
// does all of its filling, unconditionally, before it reads shared memory.
void double_buffer(const Halide::Pipeline& pipeline, const std::string& variable);

}  // namespace autokernel::schedules
