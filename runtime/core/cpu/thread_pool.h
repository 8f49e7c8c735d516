#pragma once

#include <optional>

#include "autokernel/context.h"
#include "runtime/core/cpu/workers.h"
#include "runtime/core/per_process.h"

namespace autokernel::runtime {

// Shares a loop out among our own workers, or the threads that a caller has lent.
class ThreadPool {
 public:
  // `seat` is below the job's thread count, and no two threads hold the same one at once.
  using Work = void (*)(void* closure, int index, int seat);

  explicit ThreadPool(int size, const std::optional<ak_thread_pool>& lent = std::nullopt)
      : size_(size), lent_(lent) {}

  int size() const { return size_; }

  // Runs `count` pieces of work on up to `threads` threads.
  void run(int threads, int count, Work work, void* closure) noexcept;

 private:
  const int size_;
  const std::optional<ak_thread_pool> lent_;
  PerProcess<Workers> workers_;
};

}  // namespace autokernel::runtime
