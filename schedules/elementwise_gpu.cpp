#include "schedules/elementwise.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/gpu_fixes.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

using Halide::Pipeline;
using Halide::Target;
using Halide::Var;

void elementwise_on_gpu(const Pipeline& pipeline, const Elementwise& op, const Target& target) {
  Halide::Func output = op.output;
  const std::vector<Var> axes = output.args();
  if (op.wide) {
    DenseVectors vectors;
    vectors.lanes = wide_lanes(target, widest_element(op));
    vectors.broadcasts = op.broadcasts;
    vectors.aligned = true;
    const Var element("element");
    output.split(axes[0], axes[0], element, vectors.lanes, Halide::TailStrategy::GuardWithIf);
    aligned_start(op.inputs);
    aligned_start({output.output_buffer()});
    vectorize_where_dense(pipeline, element.name(), vectors);
  }
  const int group_size = portable_group_size(target);
  flat_grid(output, axes, group_size, 256 / group_size);
  add_gpu_fixes(pipeline, target);
}

}  // namespace autokernel::schedules
