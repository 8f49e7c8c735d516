#include "schedules/ops/sharpen.h"
#include "schedules/passes/byte_permutes.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/prefetch.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::Pipeline;
using Halide::Var;

// Three input rows and an output row of this length stay in the second-level cache.
constexpr int kLongestCpuRow = 8192;

void SharpenSchedule::vectorize_rows(const Pipeline& pipeline, const Var& element) const {
  DenseVectors vectors;
  vectors.lanes = target_.natural_vector_size(input_.type());
  vectors.overlap_tail = true;
  vectors.clamped_rows = true;
  vectorize_where_dense(pipeline, element.name(), vectors);
  prefetch_rows_below(pipeline, input_, "vector", 3);
}

void SharpenSchedule::apply_on_cpu(const Pipeline& pipeline, const Func& output) const {
  vectorize_rows(pipeline, parallel_rows(pipeline, output, kLongestCpuRow).element);
}

void SharpenSchedule::apply_on_cpu(const Pipeline& pipeline, const Func& output, Func sharpened,
                                   const Halide::ImageParam& table) const {
  const RowTasks loops = parallel_rows(pipeline, output, kLongestCpuRow);
  const Var element("sharpened_element");
  sharpened.compute_at(output, loops.row)
      .bound_storage(sharpened.args()[0], kLongestCpuRow)
      .rename(sharpened.args()[0], element);
  vectorize_rows(pipeline, element);
  if (input_.type().bytes() == 1) {
    Func(output).specialize(table.dim(1).stride() == 0);  // One table for the whole row.
    use_byte_permutes(pipeline, loops.element.name(), target_);
  }
  DenseVectors gathers;
  gathers.lanes = 8;
  vectorize_where_dense(pipeline, loops.element.name(), gathers);
}

}  // namespace autokernel::schedules
