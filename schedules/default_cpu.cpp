#include "schedules/default_stages.h"

namespace autokernel::schedules {

using Halide::Stage;
using Halide::TailStrategy;
using Halide::Var;

void default_stage_on_cpu(Stage stage, const ir::Definition& definition,
                          const std::vector<Var>& axes, int lanes, const DefaultTuning& tuning) {
  if (axes.empty()) return stage.unscheduled();
  const Var lane("ak_lane");
  std::vector<Var> loops{Var("ak_vector"), Var("ak_row")};
  loops.resize(std::min(loops.size(), axes.size()));
  stage.split(axes[0], axes[0], lane, lanes * tuning.vectors, TailStrategy::GuardWithIf)
      .vectorize(lane)
      .split(axes[0], axes[0], loops[0], tuning.task_vectors, TailStrategy::GuardWithIf);
  if (axes.size() > 1)
    stage.split(axes[1], axes[1], loops[1], tuning.task_rows, TailStrategy::GuardWithIf);
  loops.insert(loops.end(), axes.begin(), axes.end());
  order_loops(stage, definition, {lane}, loops);
  for (const Var& axis : axes) stage.parallel(axis).never_partition({axis});
}

}  // namespace autokernel::schedules
