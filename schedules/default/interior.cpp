#include "schedules/default/interior.h"

#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {
namespace {

// Takes the moving side of each clamp in an index, and collects where that is right.
class ClampRemover : public ir::IRMutator {
 public:
  // With an `extent`, only where it is right for the whole loop.
  explicit ClampRemover(const std::string& variable, Expr extent = {})
      : variable_(variable), extent_(std::move(extent)) {}

  Values margins;  // None of these is negative in the interior.
  Values lows, highs;

 private:
  using IRMutator::visit;

  bool moves(const Expr& value) const { return ir::expr_uses_var(value, variable_); }

  // Keeps to where `margin` is not negative, in every iteration of the loops inside.
  bool require(const Expr& margin) {
    const Expr slope = slope_of(margin, variable_);
    const int step = static_cast<int>(slope.defined() ? ir::as_const_int(slope).value_or(0) : 0);
    if (step == 0 || reads_memory(margin) || ir::expr_uses_vars(margin, lets_)) return false;
    const Expr at_zero = ir::simplify(ir::substitute(variable_, 0, margin));
    const ir::Interval range = ir::bounds_of_expr_in_scope(at_zero, loops_);
    if (!range.has_lower_bound()) return false;
    if (extent_.defined() && !ir::can_prove(range.min + std::min(step, 0) * (extent_ - 1) >= 0))
      return false;
    margins.push_back(margin);
    if (step > 0) lows.push_back(-(range.min / step));
    if (step < 0) highs.push_back(range.min / -step + 1);
    return true;
  }

  template <class Op>
  Expr visit_clamp(const Op* op, int sign) {
    Expr a = mutate(op->a), b = mutate(op->b);
    if (depth_ > 0 && op->type == Halide::Int(32)) {
      if (moves(a) && !moves(b) && require((a - b) * sign)) return a;
      if (moves(b) && !moves(a) && require((b - a) * sign)) return b;
    }
    return Op::make(a, b);
  }

  Expr visit(const ir::Min* op) override { return visit_clamp(op, -1); }
  Expr visit(const ir::Max* op) override { return visit_clamp(op, 1); }

  Expr visit(const ir::Load* op) override {
    const ir::ScopedValue<int> within(depth_, depth_ + 1);
    return IRMutator::visit(op);
  }

  // An inner extent that moves has no bound here.
  Stmt visit(const ir::For* op) override {
    const ir::Interval count = ir::bounds_of_expr_in_scope(op->extent, loops_);
    const bool is_known =
        count.has_upper_bound() && !moves(op->extent) && !ir::expr_uses_vars(op->extent, lets_);
    const ir::ScopedBinding<ir::Interval> bound(
        loops_, op->name, is_known ? ir::Interval(0, count.max - 1) : ir::Interval::everything());
    return IRMutator::visit(op);
  }

  template <class Let>
  auto visit_let(const Let* op) {
    const ir::ScopedBinding<> bound(lets_, op->name);
    return IRMutator::visit(op);
  }
  Stmt visit(const ir::LetStmt* op) override { return visit_let(op); }
  Expr visit(const ir::Let* op) override { return visit_let(op); }

  const std::string& variable_;
  Expr extent_;
  ir::Scope<ir::Interval> loops_;
  ir::Scope<> lets_;
  int depth_ = 0;
};

// Decides the comparisons that the margins do, such as those of constant_exterior().
class ComparisonDecider : public ir::IRMutator {
 public:
  ComparisonDecider(const std::string& variable, const Values& margins)
      : variable_(variable), margins_(margins) {}

 private:
  using IRMutator::visit;

  bool holds(const Expr& claim) const {
    return std::any_of(margins_.begin(), margins_.end(), [&](const Expr& margin) {
      return ir::as_const_int(ir::simplify(claim - margin)).value_or(-1) >= 0;
    });
  }

  template <class Op>
  Expr visit_comparison(const Op* op, int gap) {
    const bool is_of_index = op->a.type() == Halide::Int(32) && !reads_memory(op) &&
                             ir::expr_uses_var(Expr(op), variable_);
    if (is_of_index && holds(op->b - op->a - gap)) return ir::const_true();
    if (is_of_index && holds(op->a - op->b + (gap - 1))) return ir::const_false();
    return IRMutator::visit(op);
  }

  Expr visit(const ir::LT* op) override { return visit_comparison(op, 1); }
  Expr visit(const ir::LE* op) override { return visit_comparison(op, 0); }

  const std::string& variable_;
  const Values& margins_;
};

Expr extreme_of(const Values& values, Expr start, Expr (*join)(Expr, Expr)) {
  for (const Expr& value : values) start = ir::simplify(join(start, value));
  return start;
}

}  // namespace

Interior::Interior(const Loop& loop, const Stmt& whole_body)
    : first(0), end(loop.extent), body(whole_body), loop_(loop), whole_body_(whole_body) {
  ClampRemover remover(loop.name);
  const Stmt unclamped = remover.mutate(whole_body);
  has_edges = !remover.margins.empty();
  if (!has_edges) return;
  Values margins;
  for (const Expr& each : remover.margins) {
    const Expr margin = ir::simplify(each);
    if (std::none_of(margins.begin(), margins.end(),
                     [&](const Expr& other) { return ir::equal(other, margin); })) {
      margins.push_back(margin);
    }
  }
  body = ir::simplify(ComparisonDecider(loop.name, margins).mutate(unclamped));
  first = min(extreme_of(remover.lows, 0, ir::Max::make), loop.extent);
  end = max(extreme_of(remover.highs, loop.extent, ir::Min::make), first);
}

Stmt without_idle_clamps(const Loop& loop, const Stmt& body) {
  ClampRemover remover(loop.name, loop.extent);
  const Stmt unclamped = remover.mutate(body);
  return remover.margins.empty() ? body
                                 : ComparisonDecider(loop.name, remover.margins).mutate(unclamped);
}

Stmt Interior::edges(const Expr& from, const Expr& count) const {
  const Expr at = loop_.variable();
  const Expr place = ir::is_const_zero(from) ? at + count : at + select(at < from, 0, count);
  const std::string name = fresh("edge");
  return serial_loop(
      loop_.name, 0, loop_.extent - count,
      ir::LetStmt::make(name, place, ir::substitute(loop_.name, variable_of(name), whole_body_)));
}

}  // namespace autokernel::schedules::nests
