#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// For a tile's rows that start anywhere in `buffer`, and move alike with the loop over `variable`
// and those inside it: works each start out before the loop, and one offset for all of them inside.
// LLVM would repeat each row's products, or move a pointer for each row in every one of the loops.
// Stops the build unless the rows move alike, in fixed steps.
void share_row_offsets(const Halide::Pipeline& pipeline, const std::string& buffer,
                       const std::string& variable);

}  // namespace autokernel::schedules
