// Chooses each nest's kernels.
#include "schedules/default/gpu.h"
#include "schedules/default/interior.h"
#include "schedules/default/preamble.h"
#include "schedules/default/recurrence.h"
#include "schedules/default/transposition.h"

namespace autokernel::schedules::nests {
namespace {

// Within one thread, long sums go in blocks, and scans keep their last value.
Stmt for_one_thread(const Stmt& body, Plan& plan) {
  return replace_nodes<ir::For>(with_sums_in_blocks(body, plan), [&](const ir::For* loop) -> Stmt {
    if (plan.role_of(loop->name).kind != Role::kScan) return loop;
    const std::optional<Recurrence> scan = Recurrence::of({loop->name, loop->extent}, loop->body);
    if (scan) plan.note_loop(loop->name, "a scan, with the last value in a register");
    return scan ? scan->in_register() : loop;
  });
}

Stmt without_tiles(const Nest& nest, Plan& plan) {
  const std::vector<Nest> shared = shared_loops(nest.body, plan);
  bool has_points = false, is_long = false;
  int along = 0, across = 0;
  for (const Nest& each : shared) {
    const Role& role = plan.role_of(each.loops[0].name);
    has_points |= role.kind == Role::kAxis;
    is_long |= role.is_long || (role.is_contraction && !ir::is_const(each.loops[0].extent));
    const auto cost = [&](const Loop& loop) {
      return cost_along(hottest_touches(Interior(loop, each.body).body), loop.name);
    };
    along += cost(each.loops[0]);
    across += nest.loops.empty() ? INT16_MAX : cost(nest.loops[0]);
  }
  // A row of a few dozen terms is still read better by a team than by one thread.
  if (along < across && !shared.empty() && (has_points || is_long || 3 * along < across))
    return team_for_each_row(nest, true, plan);
  if (has_points || is_long) return team_for_each_row(nest, false, plan);
  const Nest points = with_channels_unrolled({nest.loops, for_one_thread(nest.body, plan)});
  const size_t other = plan.has_open_strides || points.loops.empty() ? 0 : transposed_loop(points);
  Stmt plain = thread_for_each_point(points, plan);
  if (other == 0) return plain;
  constexpr int kNarrowest = 8;
  return when(min(points.loops[0].extent, points.loops[other].extent) >= kNarrowest,
              in_shared_squares(points, other, plan), plain);
}

Stmt kernels_for(const Stmt& stage, Plan& plan) {
  if (const auto* let = stage.as<ir::LetStmt>(); let != nullptr && !reads_memory(let->value))
    return ir::LetStmt::make(let->name, let->value, kernels_for(let->body, plan));
  const auto* branch = stage.as<ir::IfThenElse>();
  if (branch != nullptr && !branch->else_case.defined() && !reads_memory(branch->condition))
    return when(branch->condition, kernels_for(branch->then_case, plan));
  const auto* loop = stage.as<ir::For>();
  const bool has_points = loop != nullptr && plan.role_of(loop->name).kind == Role::kAxis;
  const Nest nest = has_points ? nest_at(loop, plan) : Nest{{}, stage};
  if (Stmt scan = scanned_by_teams(nest, plan); scan.defined()) return scan;
  if (Stmt histogram = counted_atomically(nest, plan); histogram.defined()) return histogram;
  Stmt plain = without_tiles(nest, plan);
  const std::optional<Contraction> contraction =
      has_points && !plan.has_open_strides ? Contraction::of(nest, plan) : std::nullopt;
  return contraction ? in_shared_tiles(nest, *contraction, plain, plan) : plain;
}

// What lies within a kernel's loops over blocks and threads.
Stmt work_of_thread(const Stmt& kernel) {
  return replace_nodes<ir::For>(kernel, [](const ir::For* loop) -> Stmt {
    if (ir::is_gpu(loop->for_type)) return ir::substitute(loop->name, 0, loop->body);
    return serial_loop(loop->name, loop->min, loop->extent, loop->body);
  });
}

}  // namespace

Stmt lowered_for_gpu(const Stmt& pipeline, Plan& plan) {
  return with_work_replaced(pipeline, [&](const Stmt& work, const Preamble& preamble) {
    const Layout dense = dense_layout(work);
    const auto lower = [&](const Layout& known) {
      plan.has_open_strides = known.size() < dense.size();
      return replace_gpu_kernels(
          with_indices_filled_in(preamble.given(known, work)), [&](const ir::For* kernel) {
            return tidied(kernels_for(normalised(work_of_thread(kernel), plan), plan));
          });
    };
    const Stmt any = lower({});
    return dense.empty() || !plan.tuning.expects_dense ? any
                                                       : when(holds(dense), lower(dense), any);
  });
}

}  // namespace autokernel::schedules::nests
