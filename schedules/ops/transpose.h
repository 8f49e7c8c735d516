#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

// For a copy whose input is dense along dimension 1. The first two extents must be at least 8.
void transpose_on_cpu(Halide::Pipeline pipeline, Halide::Func output, Halide::ImageParam input,
                      const Halide::Target& target);

}  // namespace autokernel::schedules
