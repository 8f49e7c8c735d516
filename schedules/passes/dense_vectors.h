#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

struct DenseVectors {
  int lanes = 1;

  // Also emit a version for each input whose stride is 0.
  bool broadcasts = false;

  // Finish with one overlapping vector instead of scalars. Not for anything that runs in place.
  bool overlap_tail = false;

  // For a CPU loop over rows that are clamped: see row_starts.h.
  bool clamped_rows = false;

  // For a GPU thread's one vector: use it only where each index is a multiple of `lanes`. The
  // buffers must be constrained to start on such a boundary.
  bool aligned = false;
};

// Turns each serial loop over `variable` into whole vectors, taken when the run-time strides are 1,
// and a scalar loop for the tail and for every other stride. So one kernel serves any length and
// layout, with no predication and no element computed twice. Each sum into one element becomes a
// vector of partial sums. A second call, with fewer lanes, takes the tail. Stops the build if no
// loop can be made dense.
void vectorize_where_dense(const Halide::Pipeline& pipeline, const std::string& variable,
                           const DenseVectors& options);

}  // namespace autokernel::schedules
