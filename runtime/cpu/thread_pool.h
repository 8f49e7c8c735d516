#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace autokernel::runtime {

// Workers start at the first job that wants them, and sleep when idle.
class ThreadPool {
 public:
  // `seat` is below the job's thread count, and no two threads hold the same one at once.
  using Work = void (*)(void* closure, int index, int seat);

  explicit ThreadPool(int size) : size_(size) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  // Runs `count` pieces of work on up to `threads` threads, the caller among them. While another
  // caller has the workers, this one works alone.
  void run(int threads, int count, Work work, void* closure) noexcept;

 private:
  struct Job {
    Work work = nullptr;
    void* closure = nullptr;
    int count = 0;
    int threads = 0;
  };

  void start_workers(int count) noexcept;
  void serve();
  int take_seat();
  void work_on_job(int seat);

  const int size_;
  std::vector<std::thread> workers_;
  std::atomic<bool> busy_{false};
  Job job_;

  // Apart, so that threads that wait do not slow down threads that work.
  alignas(64) std::atomic<int> open_seats_{0};
  std::atomic<bool> stopping_{false};
  alignas(64) std::atomic<int> next_index_{0};
  alignas(64) std::atomic<int> finished_{0};

  std::atomic<int> sleepers_{0};
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
};

}  // namespace autokernel::runtime
