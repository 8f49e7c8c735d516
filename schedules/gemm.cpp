#include "schedules/gemm.h"

#include "schedules/passes/branches.h"
#include "schedules/passes/gpu_fixes.h"

namespace autokernel::schedules {

using Halide::Expr;

std::unique_ptr<GemmSchedule> GemmSchedule::make(const GemmBuffers& buffers,
                                                 const GemmTuning& tuning,
                                                 const Halide::Target& target) {
  if (tuning.packed && (target.has_gpu_feature() || tuning.kind > GemmKind::kShallow)) {
    throw std::runtime_error("only the CPU's tiled schedules read packed weights");
  }
  if (tuning.kind > GemmKind::kShallow) return matrix_vector(buffers, tuning, target);
  return (target.has_gpu_feature() ? gpu_tiles : cpu_tiles)(buffers, tuning, target);
}

GemmSchedule::GemmSchedule(GemmBuffers buffers, const Halide::Target& target)
    : buffers_(std::move(buffers)), target_(target), padded_depth_(buffers_.depth) {
  any_strides({buffers_.a, buffers_.b});
}

void GemmSchedule::apply(const Halide::Pipeline& pipeline, const GemmStages& stages) {
  any_strides(stages.addends);
  any_strides({stages.output.output_buffer()});
  arrange(pipeline, stages);
  take_branches(pipeline);
  if (target_.has_gpu_feature()) add_gpu_fixes(pipeline, target_);
}

void GemmSchedule::pad_depth(int multiple) {
  padded_depth_ = (buffers_.depth + multiple - 1) / multiple * multiple;
}

Halide::Func GemmSchedule::operand(const Halide::ImageParam& buffer, int k_axis, Padding along_k,
                                   Padding across) const {
  const std::vector<Halide::Var> at = coordinates(4);
  std::vector<Expr> from(at.begin(), at.end());
  for (int axis = 0; axis < 2; ++axis) {
    const Padding padding = axis == k_axis ? along_k : across;
    if (padding.lanes > 1) whole_vectors(buffer, axis, padding.lanes);
    if (!padding.enabled) continue;
    const Expr extent = buffer.dim(axis).extent();
    from[axis] = target_.has_gpu_feature() ? clamp_vector(at[axis], extent, padding.lanes)
                                           : min(likely(at[axis]), extent - 1);
  }
  Expr value = buffer(from);
  if (along_k.enabled) {
    // The zero is chosen, not multiplied in, because the repeated value may be infinite.
    value = select(at[k_axis] / along_k.lanes * along_k.lanes < buffers_.depth, value,
                   cast(value.type(), 0));
  }
  Halide::Func padded(buffer.name() + "_tile");
  padded(at) = buffers_.element.widened(value, target_);
  return padded;
}

}  // namespace autokernel::schedules
