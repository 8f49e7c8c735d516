#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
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

  // Runs `task` in seat 0 on this thread, and in each other of `seats` whose worker takes it before
  // that returns. While another caller has the workers, none does. A seat is always the same
  // worker's, so what a job left in that core's cache serves the next.
  void offer(int seats, Task task, void* state) noexcept;

 private:
  enum class Stage : uint8_t { kIdle, kOffered, kTaken };

  // Apart, so that threads that wait do not slow down threads that work.
  struct alignas(64) Seat {
    std::atomic<Stage> stage{Stage::kIdle};
    Task task = nullptr;
    void* state = nullptr;
    std::thread worker;
  };

  void start(int count) noexcept;
  void serve(Seat& seat, int number);

  std::vector<std::unique_ptr<Seat>> seats_;
  std::atomic<bool> busy_{false};

  alignas(64) std::atomic<bool> stopping_{false};
  std::atomic<int> sleepers_{0};
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
};

}  // namespace autokernel::runtime
