#include "schedules/ops/attention.h"

namespace autokernel::schedules {

using Halide::Func;

AttentionSchedule::AttentionSchedule(const AttentionOperands& operands, int lanes, int multiple)
    : operands_(operands),
      lanes_(lanes),
      span_(clamp((keys() - 1) / multiple + 1, 1, contract::kBlockKeys / multiple) * multiple) {}

Func AttentionSchedule::reduce(const std::string& name, const Reduction& how, const Func& source) {
  const Halide::RDom step(0, span_ / lanes_, name + "_step"), each(0, lanes_, name + "_lane");
  const auto at = [&](const Expr& x) { return std::vector<Expr>{x, y_, z_, b_, i_, j_}; };
  const std::vector<Halide::Var> row{y_, z_, b_, i_, j_};
  Func shares(name + "_shares"), total(name);
  shares(at(x_)) = how.start;
  shares(at(x_)) = how.combine(shares(at(x_)), source(at(step * lanes_ + x_)));
  total(row) = how.start;
  total(row) = how.combine(total(row), shares(at(each)));
  shares_.push_back(shares);
  return total;
}

}  // namespace autokernel::schedules
