#include "schedules/default/recurrence.h"

#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {
namespace {

constexpr const char* kPrevious = "scan.previous";

}  // namespace

std::optional<Recurrence> Recurrence::of(const Loop& loop, const Stmt& body) {
  const Stmt whole = with_lets_in_value(body);
  const auto* store = whole.as<ir::Store>();
  if (store == nullptr || reads_memory(store->index)) return std::nullopt;
  const Expr step = slope_of(store->index, loop.name);
  const Expr before = ir::substitute(loop.name, loop.variable() - 1, store->index);
  bool found = false;
  const Expr formula = replace_nodes<ir::Load>(store->value, [&](const ir::Load* op) -> Expr {
    if (op->name != store->name) return op;
    // The simplifier does not multiply out, so the two are compared at one point.
    const Expr slope = slope_of(op->index, loop.name);
    if (!step.defined() || !slope.defined() || !ir::equal(slope, step) ||
        !ir::can_prove(ir::substitute(loop.name, 0, op->index == before))) {
      return op;
    }
    found = true;
    return ir::Variable::make(op->type, kPrevious);
  });
  if (!found) return std::nullopt;
  return Recurrence{loop, whole, formula};
}

Expr Recurrence::value_after(const Expr& previous) const {
  return ir::substitute(kPrevious, previous, formula);
}

Stmt Recurrence::store(const Expr& value) const {
  const auto* op = original.as<ir::Store>();
  return ir::Store::make(op->name, value, op->index, op->param, op->predicate, {});
}

Expr Recurrence::decay() const {
  const Expr factor = formula.type().is_float() ? slope_of(formula, kPrevious) : Expr();
  const bool is_fixed = factor.defined() && !ir::expr_uses_var(factor, loop.name) &&
                        !reads_any(factor, buffers_written(original));
  return is_fixed ? factor : Expr();
}

Expr Recurrence::start() const {
  const auto* op = original.as<ir::Store>();
  return ir::Load::make(formula.type(), op->name, ir::substitute(loop.name, -1, op->index), {},
                        op->param, ir::const_true(), {});
}

Stmt Recurrence::in_register() const {
  const std::string last = fresh("last");
  const Expr value = element(last, formula.type(), 0);
  const Stmt step = in_order({set_element(last, 0, value_after(value)), store(value)});
  return when(loop.extent > 0,
              with_buffer(last, formula.type(), 1,
                          in_order({set_element(last, 0, start()), Nest{{loop}, step}.statement()}),
                          Halide::MemoryType::Register));
}

}  // namespace autokernel::schedules::nests
