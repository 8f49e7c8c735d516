#include "schedules/ops/attention.h"

#include "schedules/passes/long_sums.h"

namespace autokernel::schedules {

using Halide::Func;
using Halide::Var;

std::unique_ptr<AttentionSchedule> AttentionSchedule::make(const AttentionOperands& operands,
                                                           int block_rows,
                                                           const Halide::Target& target) {
  return target.has_gpu_feature() ? attention_on_gpu(operands, block_rows, target)
                                  : attention_on_cpu(operands, target);
}

Func AttentionSchedule::repeating_the_last_column(const Halide::ImageParam& matrix, bool on_cpu) {
  const std::vector<Var> at = coordinates(4);
  Func result(matrix.name() + "_padded");
  result(at) =
      matrix(min(on_cpu ? likely(at[0]) : Expr(at[0]), matrix.width() - 1), at[1], at[2], at[3]);
  return result;
}

AttentionSchedule::AttentionSchedule(const AttentionOperands& operands, int lanes, int multiple)
    : operands_(operands),
      lanes_(lanes),
      padded_keys_((operands.key.width() + multiple - 1) / multiple * multiple) {}

Func AttentionSchedule::reduce(const std::string& name, const Reduction& how, const Func& source) {
  const Var lane("lane"), y("y"), i("i"), j("j");
  const Halide::RDom step(0, padded_keys_ / lanes_, name + "_step"),
      each(0, lanes_, name + "_lane");
  Func shares(name + "_shares"), total(name);
  shares(lane, y, i, j) = how.start;
  shares(lane, y, i, j) = how.combine(shares(lane, y, i, j), source(step * lanes_ + lane, y, i, j));
  total(y, i, j) = how.start;
  total(y, i, j) = how.combine(total(y, i, j), shares(each, y, i, j));
  shares_.push_back(shares);
  if (how.adds.defined()) summed_shares_.push_back(shares);
  return total;
}

void AttentionSchedule::carry_sums(const Halide::Pipeline& pipeline,
                                   const AttentionStages& stages) const {
  for (const Func& products : {stages.scores, stages.mixed})
    carry_long_sums(pipeline, long_sums_of(products, 0, 1024));
  for (const Func& shares : summed_shares_) carry_long_sums(pipeline, long_sums_of(shares));
}

}  // namespace autokernel::schedules
