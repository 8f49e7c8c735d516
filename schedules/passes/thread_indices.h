// Which element each thread of a GPU's block touches, worked out at build time.
#pragma once

#include <map>

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

using LoopPoint = std::map<std::string, Expr>;

// `pass` stops the build unless the point decides the index.
int index_at(const Expr& index, const LoopPoint& point, const std::string& pass);

// The kernel's one loop over threads, which has a constant extent.
const ir::For* thread_loop_of(const Stmt& kernel, const std::string& pass);

class ThreadIndices {
 public:
  ThreadIndices(const Stmt& kernel, std::string pass);

  int threads() const { return threads_; }
  const std::string& thread() const { return thread_; }

  // Of one lane of an index that depends on nothing but the thread.
  std::vector<int> for_each_thread(const Expr& index, int lane = 0);

 private:
  std::string pass_;
  std::string thread_;
  int threads_;
  // Unrolled accesses differ by constants, so few of these are distinct.
  std::map<Expr, std::vector<int>, ir::IRDeepCompare> shifts_;
};

}  // namespace autokernel::schedules
