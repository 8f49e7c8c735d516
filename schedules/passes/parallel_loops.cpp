#include "schedules/passes/parallel_loops.h"

namespace autokernel::schedules {
namespace {

Stmt collapsed(const ir::For* outer) {
  if (outer->for_type != ir::ForType::Parallel) return outer;
  std::vector<const ir::LetStmt*> lets;
  Stmt body = outer->body;
  for (; body.as<ir::LetStmt>() != nullptr; body = lets.back()->body)
    lets.push_back(body.as<ir::LetStmt>());
  const auto* inner = body.as<ir::For>();
  if (inner == nullptr || inner->for_type != ir::ForType::Parallel) {
    for_each_node<ir::For>(body, [&](const ir::For* loop) {
      if (loop->for_type == ir::ForType::Parallel) {
        stop("collapse_parallel_loops", loop->name + " is not directly inside " + outer->name);
      }
    });
    return outer;
  }

  const std::string name = ir::unique_name('p') + ".task";
  const Expr task = ir::Variable::make(Halide::Int(32), name);
  Expr count = inner->extent;
  for (auto let = lets.rbegin(); let != lets.rend(); ++let)
    count = ir::substitute((*let)->name, (*let)->value, count);
  if (ir::expr_uses_var(count, outer->name)) {
    stop("collapse_parallel_loops", inner->name + " changes its extent", count);
  }
  // Unsigned division needs no fix-up for negative operands.
  const Expr quotient =
      Halide::cast<int>(Halide::cast<uint32_t>(task) / max(Halide::cast<uint32_t>(count), 1));
  const Expr index = ir::Variable::make(Halide::Int(32), outer->name) - outer->min;
  body = ir::LetStmt::make(inner->name, inner->min + task - index * count, inner->body);
  for (auto let = lets.rbegin(); let != lets.rend(); ++let)
    body = ir::LetStmt::make((*let)->name, (*let)->value, body);
  return ir::For::make(name, 0, outer->extent * count, ir::ForType::Parallel,
                       Halide::Partition::Never, outer->device_api,
                       ir::LetStmt::make(outer->name, outer->min + quotient, body));
}

}  // namespace

Stmt with_parallel_loops_collapsed(const Stmt& statement) {
  return replace_nodes<ir::For>(statement, collapsed);
}

void collapse_parallel_loops(const Halide::Pipeline& pipeline) {
  add_pass(pipeline, with_parallel_loops_collapsed);
}

}  // namespace autokernel::schedules
