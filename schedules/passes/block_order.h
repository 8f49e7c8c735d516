#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// For the GPU kernel that has a loop over `variable`, whose two innermost loops over blocks run
// across and down a matrix: starts the blocks in bands of `rows`, each two columns at a time. Those
// that run together then share both operands in the cache, and Hopper merges the reads of
// neighbours. Stops the build if there are no such loops.
void order_blocks_in_bands(const Halide::Pipeline& pipeline, const std::string& variable, int rows);

}  // namespace autokernel::schedules
