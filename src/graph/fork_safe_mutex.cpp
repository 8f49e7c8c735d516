#include "src/graph/fork_safe_mutex.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace autokernel::graph {
namespace {

std::mutex fork_door;  // Held throughout a fork, so that no thread becomes a holder.
std::atomic<int> holding_threads{0};
thread_local int held_by_this_thread = 0;

void close_door() {
  fork_door.lock();
  while (holding_threads > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void open_door() { fork_door.unlock(); }

// At load, because a fork could come between a first lock and a later registration.
[[maybe_unused]] const int kForkHandlers = pthread_atfork(close_door, open_door, open_door);

}  // namespace

void ForkSafeMutex::lock() {
  if (held_by_this_thread++ == 0) {
    const std::lock_guard door(fork_door);
    ++holding_threads;
  }
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  if (--held_by_this_thread == 0) --holding_threads;
}

}  // namespace autokernel::graph
