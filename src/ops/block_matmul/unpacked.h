// With many rows, each tile of them would unpack the weights again. This does so once, for gemm's
// tiles.
#pragma once

#include "src/ops/shared/blocks.h"

namespace autokernel::ops {

// `launch` is as the other tiles take it. False, with no output written, if the kernels do not suit
// it.
bool launch_on_unpacked(Planner& planner, const Launch& launch, const Blocks& blocks);

}  // namespace autokernel::ops
