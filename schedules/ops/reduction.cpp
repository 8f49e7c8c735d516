#include "schedules/ops/reduction.h"

#include "schedules/default.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/long_sums.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::RDom;
using Halide::Var;

// The smallest group that phones allow.
constexpr int kGroupSize = 64;
constexpr int kWidestVector = 16;

void carry_if_adding(const Halide::Pipeline& pipeline, const Func& total, int update,
                     const Expr& adds, const Halide::Target& target) {
  if (!adds.defined()) return;
  LongSums sums = long_sums_of(total, update);
  sums.when = sums.when && adds;
  sums.lanes = target.natural_vector_size<float>();
  carry_long_sums(pipeline, sums);
}

RowReductions::RowReductions(std::vector<Var> at, Expr length, std::vector<Expr> rows,
                             const Halide::Target& target, bool is_portable)
    : at_(std::move(at)),
      length_(std::move(length)),
      rows_(std::move(rows)),
      target_(target),
      lanes_(target.has_gpu_feature() ? kGroupSize
             : is_portable            ? kWidestVector
                                      : target.natural_vector_size<float>()),
      has_default_schedule_(is_portable && target.has_gpu_feature()) {}

Func RowReductions::reduce(const std::string& name, const Reduction& how, const Term& term) {
  const bool on_gpu = target_.has_gpu_feature();
  if (has_default_schedule_) {
    const RDom all(0, length_, name + "_term");
    Func total(name);
    total(at_) += term({all});
    return total;
  }
  const auto in_each_row = [&](const Expr& count, const char* suffix) {
    Halide::Region extents{{0, count}};
    for (const Expr& rows : rows_) extents.emplace_back(0, rows);
    return RDom(extents, name + suffix);
  };
  const auto term_at = [&](const Expr& place, const RDom& loops) {
    std::vector<Expr> at{unsafe_promise_clamped(place, 0, length_ - 1)};
    for (int axis = 1; axis < loops.dimensions(); ++axis) at.emplace_back(loops[axis]);
    return term(at);
  };
  const auto in_lane = [&](const Expr& lane) {
    std::vector<Expr> at{lane};
    at.insert(at.end(), at_.begin(), at_.end());
    return at;
  };
  Func shares(name + "_shares"), total(name);
  RDom steps = in_each_row((length_ + (on_gpu ? lanes_ - 1 : 0)) / lanes_, "_step");
  const Expr place = steps.x * lanes_ + lane_;
  if (on_gpu) steps.where(place < length_);
  shares(in_lane(lane_)) = how.start;
  shares(in_lane(lane_)) = how.combine(shares(in_lane(lane_)), term_at(place, steps));

  const RDom lanes(0, lanes_, name + "_lane");
  total(at_) = how.start;
  total(at_) = how.combine(total(at_), shares(in_lane(lanes)));
  if (!on_gpu) {
    const RDom tail = in_each_row(length_ % lanes_, "_tail");
    total(at_) = how.combine(total(at_), term_at(length_ / lanes_ * lanes_ + tail.x, tail));
  }
  reductions_.push_back({shares, total, how.adds});
  return total;
}

void RowReductions::schedule(const Halide::Pipeline& pipeline, const Func& output,
                             const Halide::ImageParam& input, const Expr& others_are_dense) const {
  const Buffers buffers{input, output.output_buffer()};
  if (has_default_schedule_) return schedule_in_place(pipeline, buffers, target_);
  any_strides(buffers);
  Expr is_dense = input.dim(0).stride() == 1;
  if (others_are_dense.defined()) is_dense = is_dense && others_are_dense;
  target_.has_gpu_feature() ? schedule_on_gpu(output) : schedule_on_cpu(pipeline, output, is_dense);
  for (const Stages& each : reductions_)
    carry_if_adding(pipeline, each.shares, 0, each.adds, target_);
}

void schedule_across(const Halide::Pipeline& pipeline, const Func& output, const Func& total,
                     const Expr& adds, const Halide::Target& target, const Expr& dense) {
  any_strides({output.output_buffer()});
  if (target.has_gpu_feature()) {
    across_on_gpu(output, total, target);
  } else {
    across_on_cpu(pipeline, output, total, target, dense);
  }
  carry_if_adding(pipeline, total, 0, adds, target);
  take_branches(pipeline);
}

void schedule_scatter(Func output, const Expr& reads_dense_rows, const Halide::Target& target) {
  const std::vector<Var> at = output.args();
  const Var element("element");
  Halide::Stage update = output.update();
  if (target.has_gpu_feature()) {
    update.split(at[0], at[0], element, kGroupSize, Halide::TailStrategy::GuardWithIf)
        .reorder(output.rvars()[0], element, at[0])
        .gpu_threads(element)
        .gpu_blocks(at[0], at[2], at[3])
        .never_partition_all();
    return;
  }
  update.rename(at[0], element).reorder(element, output.rvars()[0]).parallel(at[2]);
  update.specialize(reads_dense_rows && output.output_buffer().dim(0).stride() == 1)
      .vectorize(element, target.natural_vector_size<float>(), Halide::TailStrategy::GuardWithIf);
}

void schedule_row_copies(const Halide::Pipeline& pipeline, const Func& output,
                         const Halide::ImageParam& source, const Halide::Target& target) {
  any_strides({output.output_buffer()});
  if (target.has_gpu_feature()) return row_copies_on_gpu(output, target);
  row_copies_on_cpu(pipeline, output, source, target);
}

}  // namespace autokernel::schedules
