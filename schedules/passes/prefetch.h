#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Beside each dense vector load of `input` in a loop over `variable`, prefetches what that load
// will read `distance` iterations later. With run-time strides, Halide's own directive would issue
// one for every element. Stops the build if there is no such load.
void prefetch_ahead(const Halide::Pipeline& pipeline, const std::string& input,
                    const std::string& variable, int distance);

}  // namespace autokernel::schedules
