#include "schedules/passes/trimmed_loops.h"

namespace autokernel::schedules {

namespace {

bool is_stored_first(const Stmt& body, const std::string& limit,
                     const std::vector<TrimmedLoop>& loops) {
  bool has_looped = false, is_first = true;
  struct Order : ir::IRVisitor {
    std::function<void(const ir::For*)> loop;
    std::function<void(const ir::Store*)> store;
    using IRVisitor::visit;
    void visit(const ir::For* op) override { loop(op), IRVisitor::visit(op); }
    void visit(const ir::Store* op) override { store(op); }
  } order;
  order.loop = [&](const ir::For* op) {
    for (const TrimmedLoop& each : loops) has_looped |= is_loop_over(op, each.variable);
  };
  order.store = [&](const ir::Store* op) { is_first &= op->name != limit || !has_looped; };
  body.accept(&order);
  return is_first;
}

}  // namespace

void trim_loops(const Halide::Pipeline& pipeline, const std::string& outer,
                const std::string& limit, const std::vector<TrimmedLoop>& loops) {
  constexpr const char* kPass = "trim_loops";
  add_pass(pipeline, [=](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_loops(statement, kPass, outer, [&](const ir::For* around) -> Stmt {
      // A copy, because Halide frees the Func after its last use in the formula.
      const std::string copy = ir::unique_name("limit");
      const Expr known = load_registers(copy, Halide::Int(32));
      bool is_stored = false;
      Stmt body = replace_nodes<ir::Store>(around->body, [&](const ir::Store* op) -> Stmt {
        if (!is_buffer_of(op->name, limit)) return op;
        is_stored = true;
        return ir::Block::make(
            store_registers(copy, op->value),
            ir::Store::make(op->name, known, op->index, op->param, op->predicate, op->alignment));
      });
      if (!is_stored) return around;
      found = true;
      if (!is_stored_first(body, copy, loops)) stop(kPass, limit + " is computed after a loop");
      for (const TrimmedLoop& each : loops) {
        body = replace_loops(body, kPass, each.variable, [&](const ir::For* loop) {
          return with_bounds(loop, loop->min,
                             min(loop->extent, ir::simplify((known + each.step - 1) / each.step)),
                             loop->body);
        });
      }
      return with_bounds(around, around->min, around->extent,
                         with_registers(copy, Halide::Int(32), body));
    });
    if (!found) stop(kPass, limit + " is not computed inside " + outer);
    return result;
  });
}

}  // namespace autokernel::schedules
