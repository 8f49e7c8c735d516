#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// For a CPU: gives each allocation of registers a stack slot of its own. Halide hands a freed slot
// to the next allocation, and if that is smaller, LLVM keeps the rest of the old values alive in
// real registers, and spills the new ones.
void separate_stack_slots(const Halide::Pipeline& pipeline);

}  // namespace autokernel::schedules
