#include "schedules/default/gpu.h"
#include "schedules/default/interior.h"
#include "schedules/default/transposition.h"

namespace autokernel::schedules::nests {
namespace {

// Each thread takes `repeats` points along loop `repeated`.
Stmt in_grid(Nest nest, size_t repeated, int repeats, const std::string& func, const Plan& plan) {
  while (nest.loops.size() < 3) nest.loops.push_back({fresh("single"), 1});
  Kernel kernel(plan, func);
  const Loop whole = nest.loops[repeated];
  std::vector<Loop> loops = nest.loops;
  if (repeated > 0) loops[repeated].extent = parts_for(whole.extent, repeats);

  // A narrow row, such as a pixel's channels, shares its warp with the next ones.
  const int group = plan.tuning.group_size;
  const Expr width = loops[0].extent;
  const Expr widest =
      max(group / power_of_two_from(loops[1].extent), std::min(plan.tuning.tile_width, group));
  const Expr across = kernel.threads[0] = kernel.host(
      "across", clamp(select(width < kWarp, width, power_of_two_from(width)), 1, widest));
  kernel.threads[1] = kernel.host("down", clamp(loops[1].extent, 1, group / across));
  const Expr span = across * (repeated == 0 ? repeats : 1);
  const std::vector<Loop> outer(loops.begin() + 2, loops.end());
  kernel.blocks[0] = parts_for(width, span);
  kernel.blocks[1] = parts_for(loops[1].extent, kernel.threads[1]);
  kernel.blocks[2] = count_of(outer);

  // Along loop 0 a thread's points lie a block apart, which keeps each access of a warp dense.
  const Expr step = repeated == 0 ? across : 1;
  const Expr first = whole.variable() * (repeated == 0 ? 1 : repeats);
  Stmt body = nest.body;
  if (repeats > 1) {
    const Loop rest{fresh("repeat"), parts_for(whole.extent - first, step)};
    body =
        when(first + (repeats - 1) * step < whole.extent,
             jammed(
                 nest.body, whole.name, repeats, [&](const Expr& i) { return first + i * step; }),
             Nest{{rest}, ir::substitute(whole.name, first + rest.variable() * step, nest.body)}
                 .statement());
  }
  body = when(loops[0].variable() < width && loops[1].variable() < loops[1].extent, body);
  body = at_point({loops[0]}, kernel.block(0) * span + kernel.thread(0), body);
  body = at_point({loops[1]}, kernel.block(1) * kernel.threads[1] + kernel.thread(1), body);
  return kernel.launch(at_point(outer, kernel.block(2), body));
}

}  // namespace

Stmt thread_for_each_point(const Nest& nest, Plan& plan) {
  constexpr int kHeavyBody = 150;
  constexpr float kManyPoints = 1 << 18;
  const std::string func = nest.loops.empty() ? *buffers_written(nest.body).begin()
                                              : plan.role_of(nest.loops[0].name).func;
  plan.note(func, nest.loops.empty() ? "one thread" : "a thread for each point, or for a few");
  const std::vector<const ir::For*> inner = loops_in(nest.body);
  const bool is_light = !nest.loops.empty() && !plan.has_open_strides &&
                        std::none_of(inner.begin(), inner.end(), [&](const ir::For* loop) {
                          return plan.role_of(loop->name).kind != Role::kReduction;
                        });
  if (!is_light) return in_grid(nest, 0, 1, func, plan);

  // An image of pixels has its rows in loop 2.
  const auto has_edges = [&](size_t i) { return Interior(nest.loops[i], nest.body).has_edges; };
  const size_t repeated = nest.loops.size() > 2 && !has_edges(0) && has_edges(2) ? 2
                          : nest.loops.size() > 1                                ? 1
                                                                                 : 0;
  const int usual = operations_in(nest.body) > kHeavyBody ? 2 : 4;
  const int repeats = plan.tuning.tile_rows > 0 ? plan.tuning.tile_rows : usual;
  Stmt result = in_grid(nest, repeated, repeats, func, plan);
  if (!inner.empty() || usual < 4)
    result = when(nest.points() >= kManyPoints, result, in_grid(nest, 0, 1, func, plan));
  const std::optional<WideAccess> wide = WideAccess::of({nest}, plan);
  for (const NestVersion& quads : versions_in_quads(nest, wide.has_value(), plan)) {
    plan.note(func, "four pixels in whole words where rows are aligned");
    result = when(quads.applies, in_grid(quads.nest, 0, 1, func, plan), result);
  }
  if (!wide) return result;
  plan.note(func, "accesses of 16 bytes where rows are aligned");
  return when(wide->applies, in_grid(wide->widened(nest, plan), 0, 1, func, plan), result);
}

Stmt in_shared_squares(const Nest& nest, size_t other, Plan& plan) {
  const Loop &across = nest.loops[0], &down = nest.loops[other];
  const int group = group_size(plan), side = group >= 128 ? 32 : group >= 16 ? 16 : group;
  const int rows = std::min(group / side, side);
  plan.note_loop(across.name,
                 "transposed through shared memory, in squares of " + std::to_string(side));
  Kernel kernel(plan, plan.role_of(across.name).func);
  const std::vector<Loop> outer = nest.without(other).without(0).loops;
  kernel.threads[0] = side;
  kernel.threads[1] = rows;
  kernel.blocks[0] = parts_for(across.extent, side);
  kernel.blocks[1] = parts_for(down.extent, side);
  kernel.blocks[2] = count_of(outer);
  const Expr left = kernel.block(0) * side, top = kernel.block(1) * side;

  // A row of the square is one word longer, so that a column lies in all the banks.
  std::vector<Stmt> work;
  const Stmt body = with_crossing_loads_replaced(nest, other, [&](const Expr& load) {
    const int first = std::exchange(kernel.shared_words, kernel.shared_words + side * (side + 1));
    for (int i = 0; i < side; i += rows) {
      const Expr column = kernel.thread(1) + i;
      const Expr value = ir::substitute({{across.name, min(left + column, across.extent - 1)},
                                         {down.name, min(top + kernel.thread(0), down.extent - 1)}},
                                        load);
      work.push_back(kernel.set_shared(first + column * (side + 1) + kernel.thread(0), value));
    }
    return kernel.shared(load.type(),
                         first + (across.variable() - left) * (side + 1) + down.variable() - top);
  });
  work.push_back(barrier());
  for (int i = 0; i < side; i += rows) {
    work.push_back(ir::substitute(
        {{across.name, left + kernel.thread(0)}, {down.name, top + kernel.thread(1) + i}},
        when(across.variable() < across.extent && down.variable() < down.extent, body)));
  }
  return kernel.launch(at_point(outer, kernel.block(2), in_order(work)));
}

}  // namespace autokernel::schedules::nests
