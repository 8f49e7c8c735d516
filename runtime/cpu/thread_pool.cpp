#include "cpu/thread_pool.h"

#include <algorithm>

namespace autokernel::runtime {
namespace {

struct alignas(64) Job {
  ThreadPool::Work work;
  void* closure;
  int count;
  int threads;
  std::atomic<int> next_index{0};
};

// Returns when no piece is left, so one seat alone finishes the job.
void work_on(void* state, int32_t seat) {
  Job& job = *static_cast<Job*>(state);
  const auto [work, closure, count, threads] =
      std::tuple(job.work, job.closure, job.count, job.threads);
  int first = job.next_index.load(std::memory_order_relaxed);
  while (first < count) {
    // Shares shrink as the job drains: few atomic operations, and an even finish.
    const int end = first + std::max(1, (count - first) / (2 * threads));
    if (!job.next_index.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
    for (int index = first; index < end; ++index) work(closure, index, seat);
    first = end;
  }
}

}  // namespace

void ThreadPool::run(int threads, int count, Work work, void* closure) noexcept {
  threads = std::min({threads, count, size_});
  if (threads <= 1) {
    for (int index = 0; index < count; ++index) work(closure, index, 0);
    return;
  }
  Job job{work, closure, count, threads};
  if (lent_) return lent_->parallel_for(lent_->user, threads, work_on, &job);
  try {
    workers_.get().offer(threads, work_on, &job);
  } catch (const std::bad_alloc&) {
    work_on(&job, 0);
  }
}

}  // namespace autokernel::runtime
