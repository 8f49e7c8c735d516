#include "src/ops/shared/redirection.h"

namespace autokernel::ops {

Redirection::Redirection(ak_planner& to, const ak_op* kernels_of, std::vector<Place> moved)
    : ak_planner(to), target(to), helper(kernels_of), places(std::move(moved)) {
  try_launch = [](ak_planner* planner, const ak_launch* given) {
    auto& self = *static_cast<Redirection*>(planner);
    std::vector<ak_view> views(given->views, given->views + given->view_count);
    for (ak_view& view : views) {
      if (view.operand < 0) continue;
      view.offset += self.places[view.operand].start;
      view.operand = self.places[view.operand].operand;
    }
    ak_launch launch = *given;
    launch.views = views.data();
    if (self.helper != nullptr) launch.op = self.helper, launch.prepares = 1;
    const bool checks_indices = !views.empty() && views.back().operand == AK_VIEW_INDEX_FAULT;
    if (self.types != nullptr && !checks_indices) launch.types = self.types;
    const int launched = self.target.try_launch(&self.target, &launch);
    self.has_launched |= launched != 0;
    return launched;
  };
  require_indices = [](ak_planner* planner, int32_t operand, int64_t extent) {
    ak_planner& inner = static_cast<Redirection*>(planner)->target;
    return inner.require_indices(&inner, operand, extent);
  };
}

}  // namespace autokernel::ops
