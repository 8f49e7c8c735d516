#include "runtime/core/cpu/thread_pool.h"

#include <algorithm>
#include <array>

namespace autokernel::runtime {
namespace {

constexpr int kMostShares = 64;

// Each seat starts on a run of neighbouring pieces, the same in every call.
class Job {
 public:
  Job(ThreadPool::Work work, void* closure, int count, int threads)
      : work_(work), closure_(closure), share_count_(std::min(threads, kMostShares)) {
    for (int i = 0; i < share_count_; ++i) {
      shares_[i].next.store(static_cast<int>(int64_t{count} * i / share_count_),
                            std::memory_order_relaxed);
      shares_[i].end = static_cast<int>(int64_t{count} * (i + 1) / share_count_);
    }
  }

  // Returns when no piece is left, so one seat alone finishes the job.
  static void work_on(void* state, int32_t seat) {
    Job& job = *static_cast<Job*>(state);
    for (int i = 0; i < job.share_count_; ++i)
      job.drain(job.shares_[(seat + i) % job.share_count_], seat);
  }

 private:
  struct alignas(64) Share {
    std::atomic<int> next;
    int end;
  };

  void drain(Share& share, int seat) const {
    int first = share.next.load(std::memory_order_relaxed);
    while (first < share.end) {
      // Runs shrink as the share drains: few atomic operations, and an even finish.
      const int end = first + std::max(1, (share.end - first) / 3);
      if (!share.next.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
      for (int index = first; index < end; ++index) work_(closure_, index, seat);
      first = end;
    }
  }

  ThreadPool::Work work_;
  void* closure_;
  int share_count_;
  std::array<Share, kMostShares> shares_;
};

}  // namespace

void ThreadPool::run(int threads, int count, Work work, void* closure) noexcept {
  threads = std::min({threads, count, size_});
  if (threads <= 1) {
    for (int index = 0; index < count; ++index) work(closure, index, 0);
    return;
  }
  Job job(work, closure, count, threads);
  if (lent_) return lent_->parallel_for(lent_->user, threads, Job::work_on, &job);
  try {
    workers_.get().offer(threads, Job::work_on, &job);
  } catch (const std::bad_alloc&) {
    Job::work_on(&job, 0);
  }
}

}  // namespace autokernel::runtime
