// A context, and the memory that runs on it borrow.
#pragma once

#include <unistd.h>

#include <atomic>

#include "autokernel/layers.hpp"
#include "src/graph/fork_safe_mutex.h"

namespace autokernel::graph {

// What the user lets kernels trade for speed.
struct Allowances {
  bool tf32 = false;
  bool f16 = false;  // For convolutions.
  bool winograd = true;
};

// Between dense tensors, on the host or the context's device. One on the device is only enqueued.
void start_copy(const Context& context, const Tensor& source, const Tensor& destination);

// Returns what the C library has kept of freed memory to the system.
void trim_heap();

class Engine {
 public:
  Engine(Context context, Allowances allowed) : context_(std::move(context)), allowed_(allowed) {}

  const Context& context() const { return context_; }
  const Allowances& allowed() const { return allowed_; }
  bool on_cpu() const { return context_.device().backend == AK_BACKEND_CPU; }

  // A GPU has one queue, so its runs take turns, and all have the same workspace.
  std::unique_lock<std::mutex> turn();

  // A GPU does not work in a forked child, where its locks may be held for ever.
  void refuse_forked_child() const;

  // What its graphs' caches of programs hold.
  std::atomic<size_t>& cached_bytes() { return cached_bytes_; }

  // Device memory that no other run has until the pointer ends. The engine must outlast it.
  std::shared_ptr<DeviceTensor> workspace(size_t bytes);

 private:
  Context context_;
  Allowances allowed_;
  std::mutex turn_;
  const pid_t process_ = getpid();
  std::atomic<size_t> cached_bytes_{0};
  ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<DeviceTensor>> idle_;
  size_t lent_ = 0;
};

}  // namespace autokernel::graph
