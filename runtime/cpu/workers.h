#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace autokernel::runtime {

// Our own threads. They start at the first job that wants them, and sleep when idle.
class Workers {
 public:
  using Task = void (*)(void* state, int32_t seat);

  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  // Runs `task` in seat 0 on this thread, and in each other of `seats` that a worker takes before
  // that returns. While another caller has the workers, none does.
  void offer(int seats, Task task, void* state) noexcept;

 private:
  void start(int count) noexcept;
  void serve();
  int take_seat();

  std::vector<std::thread> threads_;
  std::atomic<bool> busy_{false};

  // Apart, so that threads that wait do not slow down threads that work.
  alignas(64) std::atomic<int> open_seats_{0};
  std::atomic<bool> stopping_{false};
  Task task_ = nullptr;
  void* state_ = nullptr;
  alignas(64) std::atomic<int> finished_{0};

  std::atomic<int> sleepers_{0};
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
};

}  // namespace autokernel::runtime
