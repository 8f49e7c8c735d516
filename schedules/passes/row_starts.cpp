#include "schedules/passes/row_starts.h"

namespace autokernel::schedules {

Expr fenced(const Expr& index) {
  const Expr bits = reinterpret(Halide::Float(32), index);
  return reinterpret(index.type(), ir::Call::make(bits.type(), "llvm.arithmetic.fence.f32", {bits},
                                                  ir::Call::PureExtern));
}

Stmt as_hottest(const Stmt& loop) {
  return serial_loop(ir::unique_name("once"), 0, fenced(1), loop);
}

Stmt with_row_starts_fixed(const ir::For* loop) {
  std::vector<std::pair<std::string, Expr>> starts;
  const Stmt body =
      replace_nodes<ir::Load>(without_any_lets(loop->body), [&](const ir::Load* op) -> Expr {
        const auto* ramp = op->index.as<ir::Ramp>();
        const Expr step = ramp != nullptr ? step_of(ramp->base, loop->name) : Expr();
        if (!step.defined() || ir::expr_uses_var(step, loop->name) || ir::is_const_zero(step) ||
            reads_memory(ramp->base))
          return op;
        starts.emplace_back(ir::unique_name("start"),
                            fenced(ir::substitute(loop->name, 0, ramp->base)));
        const Expr base = variable_of(starts.back().first) + variable_of(loop->name) * step;
        return ir::Load::make(op->type, op->name, ir::Ramp::make(base, ramp->stride, ramp->lanes),
                              op->image, op->param, op->predicate, op->alignment);
      });
  Stmt result = with_bounds(loop, loop->min, loop->extent, body);
  for (const auto& [name, start] : starts) result = ir::LetStmt::make(name, start, result);
  return result;
}

void fix_row_starts(const Halide::Pipeline& pipeline, const std::string& variable) {
  add_pass(pipeline, [variable](const Stmt& statement) {
    return replace_loops(statement, "fix_row_starts", variable, with_row_starts_fixed);
  });
}

}  // namespace autokernel::schedules
