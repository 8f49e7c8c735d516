// For the library and its adapters. It is no part of the API.
#pragma once

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace autokernel::detail {

// fork() waits until no thread holds one of these. So a child finds each unlocked, and what it
// guards whole. A holder must not wait for a thread that may fork, as by taking Python's GIL.
class ForkSafeMutex {
 public:
  ForkSafeMutex() { static_cast<void>(fork_handlers); }

  void lock() {
    if (held_by_this_thread++ == 0) {
      const std::lock_guard door(fork_door);
      ++holding_threads;
    }
    mutex_.lock();
  }

  void unlock() {
    mutex_.unlock();
    if (--held_by_this_thread == 0) --holding_threads;
  }

 private:
  static void close_door() {
    fork_door.lock();
    while (holding_threads > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  static void open_door() { fork_door.unlock(); }

  // Held throughout a fork, so that no thread becomes a holder.
  static inline std::mutex fork_door;
  static inline std::atomic<int> holding_threads{0};
  static inline thread_local int held_by_this_thread = 0;
  // At load, because a fork could come between a first lock and a later registration.
  static inline const int fork_handlers = pthread_atfork(close_door, open_door, open_door);

  std::mutex mutex_;
};

}  // namespace autokernel::detail
