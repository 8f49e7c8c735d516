#include "schedules/default/cpu.h"
#include "schedules/default/totals.h"

namespace autokernel::schedules::nests {
namespace {

Stmt parallel_loop(const Loop& loop, const Stmt& body) {
  return ir::For::make(loop.name, 0, loop.extent, ir::ForType::Parallel, Halide::Partition::Never,
                       Halide::DeviceAPI::None, body);
}

// In stores.
float task_work(const Plan& plan) {
  return 16.0F * static_cast<float>(plan.tuning.task_vectors) *
         static_cast<float>(plan.tuning.task_rows);
}

Expr whole_number(const Expr& real, int most) {
  return Halide::cast<int>(clamp(real, 1.0F, static_cast<float>(most)));
}

}  // namespace

Stmt as_tasks(const Nest& nest, std::vector<int> tile, const Plan& plan, const LowerNest& lower) {
  constexpr int kMostPoints = 1 << 20;
  tile.resize(nest.loops.size(), 1);
  Lets outside, inside;
  const std::string task = fresh("task");
  Expr room = task_work(plan) / work_of(nest.body, nest), tasks = 1, rest = variable_of(task);
  for (size_t i = 0; i < tile.size(); ++i)
    room /= Halide::cast<float>(clamp(nest.loops[i].extent, 1, tile[i]));
  Nest part = nest;
  for (size_t i = 0; i < tile.size(); ++i) {
    const Expr extent = nest.loops[i].extent;
    const Expr all_tiles = max(parts_for(extent, tile[i]), 1);
    room = outside("room", room);
    const Expr tiles = outside("tiles", min(whole_number(room, kMostPoints / tile[i]), all_tiles));
    const Expr count = outside("count", parts_for(all_tiles, tiles));
    room /= Halide::cast<float>(tiles);
    tasks *= count;
    const Expr next = i + 1 < tile.size() ? inside("rest", quotient(rest, count)) : 0;
    const Expr first = inside("first_tile", (rest - next * count) * tiles) * tile[i];
    rest = next;
    if (!ir::can_prove(extent <= tile[i]))
      part = part.part(i, first, inside("extent", min(extent - first, tiles * tile[i])));
  }
  return outside.around(parallel_loop({task, tasks}, inside.around(lower(part))));
}

// The parts depend on the shape alone, so the result does not depend on the threads.
Stmt split_over_threads(const Nest& reduction, Plan& plan, const LowerNest& lower,
                        const Expr& width) {
  constexpr int kMostParts = 64, kAlignment = 256, kLeastRows = 64;
  const size_t outer = reduction.loops.size() - 1;
  const Loop& loop = reduction.loops[outer];
  const Role& role = plan.role_of(loop.name);
  const std::optional<Totals> totals = Totals::of(reduction.body, role.reducer);
  if (role.kind != Role::kReduction || !totals) return {};
  plan.note_loop(loop.name, "split over threads where rows are few and long");
  Lets lets;
  const int step = outer > 0 ? 1 : ir::is_const_one(width) ? kAlignment : kLeastRows;
  const Expr wanted =
      whole_number(work_of(reduction.statement()) * width / task_work(plan), kMostParts);
  const Expr steps = parts_for(loop.extent, step);
  const Expr size = lets("steps", max(parts_for(steps, wanted), 1));
  const Loop parts{fresh("part"), lets("parts", parts_for(steps, size))};
  const Expr first = parts.variable() * size * step;
  const Totals shares = totals->renamed("shares");
  const auto share = [&](int i) { return parts.variable() * totals->count() + i; };
  const Stmt one = totals->apart(
      lower(reduction.part(outer, first, min(loop.extent - first, size * step))),
      [&](int i, const Expr&, const Values& part) { return shares.set(share(i), part); });
  const Stmt merge = totals->for_each(
      [&](int i, const Expr& point) { return totals->merge(point, shares.at(share(i))); });
  return lets.around(
      shares.allocated(kMostParts * totals->count(),
                       in_order({parallel_loop(parts, one), Nest{{parts}, merge}.statement()}),
                       Halide::MemoryType::Auto));
}

}  // namespace autokernel::schedules::nests
