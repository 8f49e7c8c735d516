#include "schedules/ops/sharpen.h"

#include "schedules/elements.h"

namespace autokernel::schedules {

using Halide::Expr;
using Halide::Func;
using Halide::Pipeline;
using Halide::Var;

SharpenSchedule::SharpenSchedule(Halide::ImageParam input, Expr step, Patch patch,
                                 Halide::Target target)
    : input_(std::move(input)), step_(std::move(step)), patch_(patch), target_(target) {
  if (!target.has_gpu_feature()) patch_.lanes = 1;
  any_strides({input_});
  if (patch_.lanes > 1) whole_vectors(input_, 0, patch_.lanes);
  const std::vector<Var> at = coordinates(4);
  const Expr x = patch_.lanes > 1 ? clamp_vector(at[0], input_.width(), patch_.lanes)
                                  : clamp(likely(at[0]), 0, input_.width() - 1);
  padded_(at) = input_(x, clamp(at[1], 0, input_.height() - 1), at[2], at[3]);
}

// Only a vector's outer lanes can be at an edge, which saves the others a test.
Expr SharpenSchedule::has_left(const Expr& x) const {
  return patch_.lanes >= kManyLanes ? x % patch_.lanes >= step_ || x >= patch_.lanes : x >= step_;
}

Expr SharpenSchedule::has_right(const Expr& x) const {
  const Expr inside = x < input_.width() - step_;
  return patch_.lanes >= kManyLanes ? x % patch_.lanes < patch_.lanes - step_ || inside : inside;
}

Halide::Type SharpenSchedule::sum_type() const {
  const Halide::Type type = input_.type();
  return type.is_float() || !target_.has_gpu_feature() ? type : Halide::Int(32);
}

void SharpenSchedule::apply(const Pipeline& pipeline, const Func& output,
                            const Func& sharpened) const {
  any_strides({output.output_buffer()});
  if (target_.has_gpu_feature()) return apply_on_gpu(pipeline, output, sharpened);
  apply_on_cpu(pipeline, output);
}

void SharpenSchedule::apply(const Pipeline& pipeline, const Func& output, const Func& sharpened,
                            const Func& looked_up, const Halide::ImageParam& table) const {
  any_strides({table, output.output_buffer()});
  if (target_.has_gpu_feature()) {
    if (patch_.lanes >= kManyLanes && input_.type().bytes() == 1 &&
        target_.has_feature(Halide::Target::CUDA))
      share_table(table, output);
    return apply_on_gpu(pipeline, output, looked_up);
  }
  apply_on_cpu(pipeline, output, sharpened, table);
}

}  // namespace autokernel::schedules
