#include "schedules/default/gpu.h"
#include "schedules/default/recurrence.h"

namespace autokernel::schedules::nests {

Stmt scanned_by_teams(const Nest& rows, Plan& plan) {
  constexpr int kColumns = 16, kManyThreads = 1 << 16;
  const auto* loop = rows.body.as<ir::For>();
  if (loop == nullptr) return {};
  const Role& role = plan.role_of(loop->name);
  const Loop terms{loop->name, loop->extent};
  const std::optional<Recurrence> scan =
      role.kind == Role::kScan ? Recurrence::of(terms, loop->body) : std::nullopt;
  if (!scan || !role.reducer || role.reducer->is_search() || scan->formula.type().bits() > 32)
    return {};
  for (const Loop& row : rows.loops) {
    if (ir::expr_uses_var(terms.extent, row.name)) return {};
  }
  const std::vector<Touch> touches = touches_of(loop->body);
  // The block's axis along which a team lies. Neighbouring threads take neighbours in memory.
  const int axis = !rows.loops.empty() &&
                           cost_along(touches, rows.loops[0].name) < cost_along(touches, terms.name)
                       ? 1
                       : 0;
  const int length = axis == 0 ? 4 : 8;  // Of the run that one thread joins.

  plan.note(role.func, "a scan, in which a team of threads shares each row");
  const int group = group_size(plan);
  Kernel kernel(plan, role.func);
  const Expr count = kernel.host("rows", count_of(rows.loops));
  const Expr most = axis == 0 ? group
                              : min(power_of_two_from(kManyThreads / max(count, 1)),
                                    std::max(group / kColumns, 1));
  const Expr lanes = kernel.threads[axis] =
      kernel.host("lanes", min(power_of_two_from(parts_for(terms.extent, length)), most));
  const Expr slots = kernel.threads[1 - axis] = kernel.host("slots", group / lanes);
  kernel.blocks[0] = select(terms.extent > 0, parts_for(count, slots), 0);
  const Expr row = kernel.block(0) * slots + kernel.thread(1 - axis);

  const Totals sums{*role.reducer, {fresh("sums")}, {scan->formula.type()}, {0}};
  const Totals carried = sums.renamed("carried"), before = sums.renamed("before"),
               run = sums.renamed("run");
  const Loop pieces{fresh("piece"), parts_for(terms.extent, lanes * length)};
  const Expr first = (pieces.variable() * lanes + kernel.thread(axis)) * length;
  const Values nothing = role.reducer->start(carried.at(0));
  std::vector<Stmt> loads, joins{sums.set(0, nothing), before.set(0, carried.at(0))}, stores;
  for (int i = 0; i < length; ++i) {
    const auto if_present = [&](const Stmt& work) {
      return when(row < count && first + i < terms.extent,
                  ir::substitute(terms.name, first + i, work));
    };
    loads.insert(loads.end(),
                 {run.set(i, nothing), if_present(run.set(i, {scan->value_after(nothing[0])}))});
    joins.insert(joins.end(), {sums.merge(0, run.at(i)), run.set(i, sums.at(0))});
    stores.push_back(if_present(scan->store(role.reducer->merged(before.at(0), run.at(i))[0])));
  }
  const Team team{kernel, plan, axis, group};
  const Stmt piece = in_order({in_order(loads), in_order(joins), team.merge(sums, &before),
                               in_order(stores), carried.merge(0, sums.at(0))});
  Stmt body = in_order({carried.set(0, {scan->start()}), Nest{{pieces}, piece}.statement()});
  body = run.allocated(length, sums.allocated(1, before.allocated(1, carried.allocated(1, body))));
  return kernel.launch(at_point(rows.loops, min(row, count - 1), body));
}

}  // namespace autokernel::schedules::nests
