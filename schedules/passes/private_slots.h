#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// For a Func of f32 in a CUDA thread's registers, which cannot be indexed at run time: moves all
// but its first `kept` elements to shared memory, where a warp's accesses touch each bank once. A
// block has at most `threads`. Stops the build unless each access is to whole vectors of 16 bytes.
void index_in_shared_memory(const Halide::Pipeline& pipeline, const std::string& func, int kept,
                            int threads);

}  // namespace autokernel::schedules
