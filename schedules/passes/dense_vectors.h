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

  // Finish with one vector whose loads and stores are masked.
  bool masked_tail = false;
};

// Only AVX-512 has masks that cost nothing.
inline bool has_masks(const Halide::Target& target) {
  return target.has_feature(Halide::Target::AVX512) && !target.has_gpu_feature();
}

inline DenseVectors with_best_tail(int lanes, const Halide::Target& target) {
  DenseVectors vectors{lanes};
  vectors.masked_tail = has_masks(target);
  return vectors;
}

// A vector statement that touches memory only in its first `count` lanes. Undefined if it has a
// gather or a scatter.
Stmt in_first_lanes(const Stmt& vector, const Expr& count);

// Turns each serial loop over `variable` into whole vectors, taken when the run-time strides are 1,
// and a scalar loop for the tail and for every other stride. So one kernel serves any length and
// layout, with no element computed twice. Each sum into one element becomes a
// vector of partial sums. A second call, with fewer lanes, takes the tail. Stops the build if no
// loop can be made dense.
void vectorize_where_dense(const Halide::Pipeline& pipeline, const std::string& variable,
                           const DenseVectors& options);

}  // namespace autokernel::schedules
