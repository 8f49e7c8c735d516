#include "schedules/ops/gemm.h"

#include "schedules/passes/branches.h"
#include "schedules/passes/gpu_fixes.h"
#include "schedules/passes/long_sums.h"

namespace autokernel::schedules {

using Halide::Expr;

std::unique_ptr<GemmSchedule> GemmSchedule::make(const GemmBuffers& buffers,
                                                 const GemmTuning& tuning,
                                                 const Halide::Target& target) {
  if (tuning.packed && (target.has_gpu_feature() || tuning.kind != GemmKind::kTiled)) {
    throw std::runtime_error("only the CPU's tiled schedules read packed weights");
  }
  if (tuning.kind >= GemmKind::kMma) {
    if (!target.has_feature(Halide::Target::CUDA))
      throw std::runtime_error("tensor cores need CUDA");
    if (buffers.types.a.type != buffers.types.b.type && buffers.types.sum.is_float())
      throw std::runtime_error("tensor cores need factors of one type");
    return matrix_tiles(buffers, tuning, target);
  }
  if (tuning.kind == GemmKind::kItems) return item_tiles(buffers, target);
  if (tuning.kind != GemmKind::kTiled)
    return (target.has_gpu_feature() ? gpu_matrix_vector : cpu_matrix_vector)(buffers, tuning,
                                                                              target);
  return (target.has_gpu_feature() ? gpu_tiles : cpu_tiles)(buffers, tuning, target);
}

GemmSchedule::GemmSchedule(GemmBuffers buffers, const Halide::Target& target)
    : buffers_(std::move(buffers)), target_(target) {
  pad_depth(1);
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
  padded_depth_ = (buffers_.depth + (multiple - 1)) / multiple * multiple;
  k_ = Halide::RDom(0, padded_depth_, "k");
  k_index_ = k_;
}

void GemmSchedule::take_in_steps(int multiple, bool sliced) {
  const Expr slices = sliced ? max(buffers_.slices, 1) : 1;
  const Expr steps = ((buffers_.depth + (multiple - 1)) / multiple + slices - 1) / slices;
  if (sliced) slices_ = slices;
  k_ = Halide::RDom(0, multiple, 0, steps, "k");
  k_index_ = (sliced ? slice_ * steps + k_[1] : Expr(k_[1])) * multiple + k_[0];
  padded_depth_ = slices * steps * multiple;
}

Halide::Func GemmSchedule::sum(const Expr& term, const std::vector<Halide::Var>& at) {
  if (!slices_.defined()) {
    Halide::Func product("product");
    product(at) += term;
    return product;
  }
  return sum_in_parts(term, at, slice_sums_, slice_, slices_);
}

Halide::Func GemmSchedule::sum_in_parts(const Expr& term, const std::vector<Halide::Var>& at,
                                        const Halide::Func& parts, const Halide::Var& part,
                                        const Expr& count) {
  std::vector<Halide::Var> own = at;
  own.push_back(part);
  parts(own) += term;
  return sum_of_parts(at, parts, count);
}

Halide::Func GemmSchedule::sum_of_parts(const std::vector<Halide::Var>& at,
                                        const Halide::Func& parts, const Expr& count) {
  std::vector<Expr> in_part(at.begin(), at.end());
  in_part.push_back(Halide::RDom(0, count, "slices"));
  Halide::Func product("product");
  product(at) += parts(in_part);
  return product;
}

Expr GemmSchedule::share_of(const Expr& extent, const Expr& tasks, int multiple) {
  return max((extent - 1) / multiple / max(tasks, 1) + 1, 1) * multiple;
}

void GemmSchedule::require_whole_vectors(const GemmStages& stages, int lanes) {
  for (const auto& buffer : stages.addends) whole_vectors(buffer, 0, lanes);
  whole_vectors(stages.output.output_buffer(), 0, lanes);
}

void GemmSchedule::one_block_each(Halide::Func tiles, const Halide::Var& columns) {
  // Two fuses in a row would hide from Halide that a block has one point of each.
  const std::vector<Halide::Var> at = tiles.args();
  if (at.size() > 4) tiles.reorder(at[1], at[4], at[2], at[3]).fuse(at[1], at[4], at[1]);
  tiles.fuse(at[2], at[3], at[2]).gpu_blocks(columns, at[1], at[2]).never_partition_all();
}

Halide::Func GemmSchedule::sum_slices_apart(const Halide::Pipeline& pipeline, GemmStages& stages,
                                            int lanes) const {
  const std::vector<Halide::Var> at = stages.output.args();
  const Halide::Var lane("lane");
  stages.output.split(at[0], at[0], lane, lanes, Halide::TailStrategy::RoundUp).vectorize(lane);
  const Halide::Var across("across"), down("down");
  stages.output.gpu_tile(at[0], at[1], across, down, 32, 2, Halide::TailStrategy::GuardWithIf);
  one_block_each(stages.output, at[0]);
  carry_long_sums(pipeline, long_sums_of(stages.product, 0, 1024));
  return slice_sums_;
}

Halide::Func GemmSchedule::operand(const Halide::ImageParam& buffer, int k_axis, Padding along_k,
                                   Padding across) const {
  const std::vector<Halide::Var> at = coordinates(4);
  Halide::Func widened(buffer.name() + "_tile");
  widened(at) = (k_axis == 0 ? buffers_.types.a : buffers_.types.b)
                    .widened(stored_operand(buffer, k_axis, along_k, across)(at), target_);
  return widened;
}

Halide::Func GemmSchedule::stored_operand(const Halide::ImageParam& buffer, int k_axis,
                                          Padding along_k, Padding across) const {
  const std::vector<Halide::Var> at = coordinates(4);
  std::vector<Expr> from(at.begin(), at.end());
  for (int axis = 0; axis < 2 && !buffers_.read; ++axis) {
    const Padding padding = axis == k_axis ? along_k : across;
    if (padding.lanes > 1) whole_vectors(buffer, axis, padding.lanes);
    if (!padding.enabled) continue;
    const Expr extent = buffer.dim(axis).extent();
    from[axis] = target_.has_gpu_feature() ? clamp_vector(at[axis], extent, padding.lanes)
                                           : min(likely(at[axis]), extent - 1);
  }
  Expr value = buffers_.read ? buffers_.read(k_axis, at, along_k.lanes) : buffer(from);
  if (along_k.enabled) {
    // The zero is chosen, not multiplied in, because the repeated value may be infinite.
    value = select(at[k_axis] / along_k.lanes * along_k.lanes < buffers_.depth, value,
                   cast(value.type(), 0));
  }
  Halide::Func padded(buffer.name() + "_padded");
  padded(at) = value;
  return padded;
}

}  // namespace autokernel::schedules
