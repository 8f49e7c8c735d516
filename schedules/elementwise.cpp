#include "schedules/elementwise.h"

#include "schedules/passes/byte_permutes.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/gpu_fixes.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Pipeline;
using Halide::Target;
using Halide::Var;

int widest_element(const Elementwise& op) {
  int bytes = op.output.type().bytes();
  for (const auto& input : op.inputs) bytes = std::max(bytes, input.type().bytes());
  return bytes;
}

void schedule_cpu(const Pipeline& pipeline, const Elementwise& op, const Target& target) {
  // An input that is read across its rows stays in cache only in short pieces, and so does an
  // output whose rows interleave.
  Expr crosswise = Halide::Internal::const_false();
  for (const auto& input : op.inputs) crosswise = crosswise || abs(input.dim(0).stride()) > 16;
  const Expr interleaved = op.output.output_buffer().dim(0).stride() != 1;
  const RowTasks loops =
      parallel_rows(pipeline, op.output, select(crosswise, 64, interleaved, 4096, 16384));

  DenseVectors vectors;
  vectors.broadcasts = op.broadcasts;
  vectors.lanes = target.natural_vector_size(Halide::UInt(8 * widest_element(op)));
  if (!op.tables.empty()) {
    vectors.lanes = std::min(vectors.lanes, 8);  // Gathers are scalar, and wider ones only spill.
    if (widest_element(op) == 1) use_byte_permutes(pipeline, loops.element.name(), target);
  }
  vectorize_where_dense(pipeline, loops.element.name(), vectors);
}

void schedule_gpu(const Pipeline& pipeline, const Elementwise& op, const Target& target) {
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

}  // namespace

void schedule_elementwise(const Pipeline& pipeline, const Elementwise& op, const Target& target) {
  any_strides(op.inputs);
  any_strides(op.tables);
  any_strides({op.output.output_buffer()});
  if (target.has_gpu_feature()) {
    schedule_gpu(pipeline, op, target);
  } else {
    schedule_cpu(pipeline, op, target);
  }
}

}  // namespace autokernel::schedules
