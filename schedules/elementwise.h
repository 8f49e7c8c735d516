#pragma once

#include "schedules/layouts.h"

namespace autokernel::schedules {

struct Elementwise {
  Halide::Func output;
  Buffers inputs;           // Read at the output's own coordinates.
  Buffers tables{};         // Read at indices that come from the data.
  bool wide = true;         // Use vectors where rows are dense.
  bool broadcasts = false;  // Also where one input repeats along the row.
};

// For an output of rank 2 or more, with any strides. No element is computed twice, so the output
// may be one of the inputs.
void schedule_elementwise(const Halide::Pipeline& pipeline, const Elementwise& op,
                          const Halide::Target& target);

// Its parts.
int widest_element(const Elementwise& op);  // In bytes.
void elementwise_on_cpu(const Halide::Pipeline&, const Elementwise&, const Halide::Target&);
void elementwise_on_gpu(const Halide::Pipeline&, const Elementwise&, const Halide::Target&);

}  // namespace autokernel::schedules
