// Prefetches for inputs whose strides are known only at run time, where Halide's own would issue
// one for every element. Each stops the build if it finds nothing to prefetch.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

// Beside each dense vector load of `input` in a loop over `variable`, prefetches what that load
// will read `distance` iterations later.
void prefetch_ahead(const Halide::Pipeline& pipeline, const std::string& input,
                    const std::string& variable, int distance);

// Loop variables, outermost first.
struct StagedStrip {
  std::string strip;  // Copies some rows of an input, and then runs the loop over `tile`.
  std::string row;    // The copy's loops.
  std::string element;
  std::string tile;
};

// Prefetches the next strip's rows, a few with each tile: all at once, they would stall the core as
// long as the copy does.
void prefetch_next_strip(const Halide::Pipeline& pipeline, const std::string& input,
                         const StagedStrip& loops);

}  // namespace autokernel::schedules
