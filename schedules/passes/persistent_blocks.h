#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

struct Dealing {
  Expr blocks;  // The most that are launched.

  // For tiles whose cost grows along the grid's second axis, while its first has one: whether a
  // block takes two at a time, from that axis's two ends.
  Expr in_pairs{};
};

// Has each block of the kernel with a loop over `variable` take several of the grid's tiles in
// turn. They go from the grid's last tile to its first, and every other round is dealt out
// backwards: so if later tiles cost more, the blocks still end together.
void keep_blocks_running(const Halide::Pipeline& pipeline, const std::string& variable,
                         const Dealing& dealing);

}  // namespace autokernel::schedules
