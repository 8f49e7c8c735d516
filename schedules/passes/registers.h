// Register accumulators. Each step stops the build where it would change the result.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Keeps the elements of `accumulator` that a loop over `variable` updates in registers: loaded
// before the loop, and stored after it. Their indices must not change within the loop.
void accumulate_in_registers(const Halide::Pipeline& pipeline, const std::string& accumulator,
                             const std::string& variable);

// For sums that start at zero, after that step: the first iteration of the loop over `variable`
// starts its registers at zero, and the pass that cleared the memory goes. With no `variable`,
// the registers hold each sum only once.
void start_sums_in_registers(const Halide::Pipeline& pipeline, const std::string& accumulator,
                             const std::string& variable = "");

// For a Func that is computed for a whole GPU block and stored in MemoryType::Register, where
// Halide gives each thread a copy of all of it: keeps only the thread's own elements. Each thread
// must use the same pattern of elements, and none that another thread uses.
void keep_each_threads_share(const Halide::Pipeline& pipeline, const std::string& accumulator);

}  // namespace autokernel::schedules
