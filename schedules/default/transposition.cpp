#include "schedules/default/transposition.h"

#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {

size_t transposed_loop(const Nest& nest) {
  if (!loops_in(nest.body).empty()) return 0;
  const std::vector<Touch> touches = touches_of(nest.body);
  const std::set<std::string> written = buffers_written(nest.body);
  bool branches = false;
  for_each_node<ir::IfThenElse>(nest.body, [&](const auto*) { branches = true; });
  for (size_t other = 1; other < nest.loops.size() && !branches; ++other) {
    int crossing = 0;
    bool fits = true;
    for (const Touch& touch : touches) {
      fits &= touch.is_store || written.count(touch.buffer) == 0;
      if (touch.stride(nest.loops[0].name) <= Touch::kNear) continue;
      ++crossing;
      fits &= !touch.is_store && touch.stride(nest.loops[0].name) == Touch::kFar &&
              touch.stride(nest.loops[other].name) == Touch::kDense && !reads_memory(touch.index) &&
              touch.type.bits() <= 32;
    }
    if (fits && crossing > 0 && crossing <= 2) return other;
  }
  return 0;
}

Stmt with_crossing_loads_replaced(const Nest& nest, size_t other,
                                  const std::function<Expr(const Expr&)>& replace) {
  return replace_nodes<ir::Load>(nest.body, [&](const ir::Load* op) -> Expr {
    const Expr down = slope_of(op->index, nest.loops[other].name);
    const Expr across = slope_of(op->index, nest.loops[0].name);
    const bool crosses = down.defined() && ir::is_const_one(down) && across.defined() &&
                         !ir::is_const_zero(across) && !ir::is_const_one(across);
    return crosses && !reads_memory(op->index) && !uses_lets_of(op->index, nest.body) ? replace(op)
                                                                                      : op;
  });
}

}  // namespace autokernel::schedules::nests
