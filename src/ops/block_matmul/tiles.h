#pragma once

#include "src/ops/shared/blocks.h"

namespace autokernel::ops {

// For a launch of f16 or bf16 that has all but its weights: runs it on tensor cores, if they suit
// it.
bool launch_in_tiles(Planner& planner, Launch launch, const Blocks& blocks, int64_t rows);

}  // namespace autokernel::ops
