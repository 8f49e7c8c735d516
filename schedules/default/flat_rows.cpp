#include "schedules/default/flat_rows.h"

#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {

Expr flatness_of(const Loop& columns, const Loop& rows, const Stmt& body) {
  Expr is_flat = ir::const_true();
  for (const Touch& touch : touches_of(body)) {
    const Expr across = touch.slope(columns.name), down = touch.slope(rows.name);
    if (touch.is_steered || reads_memory(touch.index)) continue;
    if (!across.defined() || !down.defined() ||
        ir::is_const_zero(across) != ir::is_const_zero(down))
      return {};
    if (!ir::is_const_zero(across) && !ir::is_const_one(across)) return {};
    is_flat = is_flat && down == across * columns.extent;
  }
  // Neither variable may do anything but move those accesses.
  const auto at_zero = [&](const Expr& index) {
    if (reads_memory(index) || !slope_of(index, columns.name).defined() ||
        !slope_of(index, rows.name).defined()) {
      return index;
    }
    return ir::substitute({{columns.name, 0}, {rows.name, 0}}, index);
  };
  Stmt rest = body;
  for (const Touch& touch : touches_of(rest)) {
    if (touch.is_steered || reads_memory(touch.index)) continue;
    rest = reindexed(rest, touch.buffer, touch.buffer, at_zero);
  }
  is_flat = ir::simplify(is_flat);
  bool is_known = !ir::is_const_zero(is_flat);
  for (const ir::For* inner : loops_in(rest)) is_known &= !ir::expr_uses_var(is_flat, inner->name);
  for (const Loop& loop : {columns, rows})
    is_known &= !ir::stmt_uses_var(rest, loop.name) && !ir::expr_uses_var(is_flat, loop.name);
  return is_known ? is_flat : Expr();
}

Nest with_rows_joined(Nest nest, Lets& lets) {
  for (size_t i = 1; i < nest.loops.size(); ++i) {
    Loop &columns = nest.loops[0], &rows = nest.loops[i];
    const Expr flatness = flatness_of(columns, rows, nest.body);
    if (!flatness.defined()) break;
    const Expr is_flat = lets("is_flat", flatness && rows.extent > 0);
    columns.extent = lets("run", columns.extent * select(is_flat, rows.extent, 1));
    rows.extent = lets("rows", select(is_flat, 1, rows.extent));
  }
  return nest;
}

}  // namespace autokernel::schedules::nests
