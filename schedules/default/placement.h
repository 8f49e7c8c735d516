// Where each Func of a pipeline is computed.
#pragma once

#include "schedules/default/plan.h"

namespace autokernel::schedules::nests {

// Inlines each Func, or computes it within a consumer's rows, or gives it a pass of its own. The
// loops stay scalar. On a GPU, each pass is a kernel of one thread.
void place_funcs(const Halide::Pipeline& pipeline, Plan& plan);

}  // namespace autokernel::schedules::nests
