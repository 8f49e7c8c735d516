// AMX for a matmul whose sums are taken a block of the depth at a time.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Replaces the zeroing and the update of `sums`, (32 columns, 32 rows, block), which adds up
// word_dot()s of signed bytes. Its loops are over the column, the row, a block's `words` in one or
// more, and the block. Stops the build if they differ, or if the operands' words are not in order.
void use_block_tiles(const Halide::Pipeline& pipeline, const std::string& sums, const Expr& words);

}  // namespace autokernel::schedules
