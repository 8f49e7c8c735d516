#pragma once

#include "src/codegen/instance.h"

namespace autokernel::codegen {

// For a pipeline with no schedule: takes each reduction's sum of floats in f64, so that a reference
// does not drift further than the kernels that it checks.
void sum_in_doubles(const Halide::Pipeline& pipeline);

}  // namespace autokernel::codegen
