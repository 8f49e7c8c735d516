// A context, and the memory that runs on it borrow.
#pragma once

#include <unistd.h>

#include "autokernel/fork_safe_mutex.hpp"
#include "autokernel/handles.hpp"

namespace autokernel::graph {

class Engine {
 public:
  explicit Engine(Context context) : context_(std::move(context)) {}

  const Context& context() const { return context_; }
  bool on_cpu() const { return context_.device().backend == AK_BACKEND_CPU; }

  // A GPU has one queue, so its runs take turns, and all have the same workspace. It does not work
  // in a forked child, where its locks may be held for ever.
  std::unique_lock<std::mutex> turn();

  // Device memory that no other run has until the pointer ends. The engine must outlast it.
  std::shared_ptr<DeviceTensor> workspace(size_t bytes);

 private:
  Context context_;
  std::mutex turn_;
  const pid_t process_ = getpid();
  detail::ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<DeviceTensor>> idle_;
  size_t lent_ = 0;
};

}  // namespace autokernel::graph
