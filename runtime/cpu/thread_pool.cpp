#include "cpu/thread_pool.h"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>

namespace autokernel::runtime {
namespace {

// Long enough to bridge the gap between the ops of a model; waking a sleeper takes about 50 us.
constexpr std::chrono::microseconds kSpinTime{200};

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
}

template <class Ready>
bool spin_until(Ready&& ready) {
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

// If a plug-in that contains us is closed with a context alive, its workers still need this code.
void keep_code_loaded() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&keep_code_loaded), &self) == 0) return;
  if (void* handle = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) {
    dlclose(handle);
  }
}

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(sleep_mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::start_workers(int count) noexcept {
  if (static_cast<int>(workers_.size()) >= count) return;
  keep_code_loaded();
  try {
    while (static_cast<int>(workers_.size()) < count) workers_.emplace_back([this] { serve(); });
  } catch (const std::exception&) {
    return;  // Seats that nobody takes are withdrawn, so fewer workers do no harm.
  }
}

void ThreadPool::run(int threads, int count, Work work, void* closure) noexcept {
  threads = std::min({threads, count, size_});
  if (threads <= 1 || busy_.exchange(true, std::memory_order_acquire)) {
    for (int index = 0; index < count; ++index) work(closure, index, 0);
    return;
  }
  start_workers(threads - 1);
  job_ = {work, closure, count, threads};
  next_index_.store(0, std::memory_order_relaxed);
  finished_.store(0, std::memory_order_relaxed);
  open_seats_ = threads - 1;
  if (sleepers_ > 0) {
    const std::lock_guard lock(sleep_mutex_);
    wake_.notify_all();
  }
  work_on_job(0);
  const int joined = threads - 1 - open_seats_.exchange(0);
  while (!spin_until([&] { return finished_.load(std::memory_order_acquire) == joined; })) {
    std::this_thread::yield();
  }
  busy_.store(false, std::memory_order_release);
}

void ThreadPool::work_on_job(int seat) {
  const Job job = job_;
  int first = next_index_.load(std::memory_order_relaxed);
  while (first < job.count) {
    // Shares shrink as the job drains: few atomic operations, and an even finish.
    const int end = first + std::max(1, (job.count - first) / (2 * job.threads));
    if (!next_index_.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
    for (int index = first; index < end; ++index) job.work(job.closure, index, seat);
    first = end;
  }
}

// 0 when none is left.
int ThreadPool::take_seat() {
  int seat = open_seats_.load(std::memory_order_relaxed);
  while (seat > 0 && !open_seats_.compare_exchange_weak(seat, seat - 1)) relax();
  return seat;
}

void ThreadPool::serve() {
  const auto wanted = [this] { return open_seats_ > 0 || stopping_; };
  while (!stopping_) {
    if (const int seat = take_seat()) {
      work_on_job(seat);
      finished_.fetch_add(1, std::memory_order_release);
    } else if (!spin_until(wanted)) {
      std::unique_lock lock(sleep_mutex_);
      ++sleepers_;
      wake_.wait(lock, wanted);
      --sleepers_;
    }
  }
}

}  // namespace autokernel::runtime
