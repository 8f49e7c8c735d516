#pragma once

#include <mutex>

namespace autokernel::graph {

// fork() waits until no thread holds one of these. So a child finds each unlocked, and what it
// guards whole. A holder must not wait for a thread that may fork, as by taking Python's GIL.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace autokernel::graph
