#include "schedules/default/bins.h"

namespace autokernel::schedules::nests {

std::optional<Bins> Bins::of(const Nest& nest, const Plan& plan) {
  const Role& role = plan.role_of(nest.loops[0].name);
  if (role.kind != Role::kScatter || !role.reducer || !role.reducer->is_sum() ||
      role.reducer->size() != 1 || !loops_in(nest.body).empty()) {
    return std::nullopt;
  }
  ir::Scope<ir::Interval> loops;
  for (const Loop& loop : nest.loops) loops.push(loop.name, ir::Interval(0, loop.extent - 1));
  std::optional<Touch> target;
  ir::Interval range = ir::Interval::nothing();
  for (const Touch& touch : touches_of(nest.body)) {
    if (!touch.is_store) continue;
    if (target && target->buffer != touch.buffer) return std::nullopt;
    target = touch;
    range.include(ir::bounds_of_expr_in_scope(touch.index, loops));
  }
  if (!target || !range.is_bounded() || reads_memory(range.min) || reads_memory(range.max))
    return std::nullopt;
  const Expr least = ir::simplify(range.min), most = ir::simplify(range.max);
  return Bins{nest.body, *target, least,
              ir::simplify(Halide::cast<int64_t>(most) - Halide::cast<int64_t>(least) + 1)};
}

Stmt Bins::update_of(const std::string& copy, const Expr& first) const {
  return reindexed(body, target.buffer, copy,
                   [&](const Expr& index) { return index - least + first; });
}

Stmt Bins::add_back(const Expr& bin, const Expr& amount,
                    const std::function<Stmt(const Stmt&)>& guard) const {
  const Expr old = ir::Load::make(target.type, target.buffer, least + bin, {}, target.parameter,
                                  ir::const_true(), {});
  Lets lets;
  const Expr known = lets("amount", amount);
  const Stmt add = ir::Store::make(target.buffer, old + known, least + bin, target.parameter,
                                   ir::const_true(), {});
  return lets.around(when(known != 0, guard ? guard(add) : add));
}

}  // namespace autokernel::schedules::nests
