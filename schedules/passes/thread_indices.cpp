#include "schedules/passes/thread_indices.h"

namespace autokernel::schedules {

int index_at(const Expr& index, const LoopPoint& point, const std::string& pass) {
  const auto value = ir::as_const_int(ir::simplify(ir::substitute(point, index)));
  if (!value) stop(pass, "an index depends on more than the thread and the tile's loops", index);
  return static_cast<int>(*value);
}

const ir::For* thread_loop_of(const Stmt& kernel, const std::string& pass) {
  std::vector<const ir::For*> loops;
  for_each_node<ir::For>(kernel, [&](const ir::For* loop) {
    if (loop->for_type == ir::ForType::GPUThread) loops.push_back(loop);
  });
  if (loops.size() != 1 || !ir::is_const(loops[0]->extent))
    stop(pass, "expected one loop over a constant number of threads");
  return loops[0];
}

ThreadIndices::ThreadIndices(const Stmt& kernel, std::string pass) : pass_(std::move(pass)) {
  const ir::For* loop = thread_loop_of(kernel, pass_);
  thread_ = loop->name;
  threads_ = static_cast<int>(ir::as_const_int(loop->extent).value_or(0));
}

std::vector<int> ThreadIndices::for_each_thread(const Expr& index, int lane) {
  const Expr own = ir::simplify(index.type().is_vector() ? ir::extract_lane(index, lane) : index);
  const int first = index_at(own, {{thread_, 0}}, pass_);
  const Expr shift = ir::simplify(own - first);
  std::vector<int>& shifts = shifts_[shift];
  for (int thread = static_cast<int>(shifts.size()); thread < threads_; ++thread)
    shifts.push_back(index_at(shift, {{thread_, thread}}, pass_));
  std::vector<int> indices = shifts;
  for (int& each : indices) each += first;
  return indices;
}

}  // namespace autokernel::schedules
