// Our kernels on a session's threads.
#pragma once

#include <atomic>
#include <functional>

#include "src/adapters/onnxruntime/ort.h"

namespace autokernel::onnx {

// As ak_thread_pool's function: the pool of the session whose partition this thread is running.
void session_parallel_for(void* user, int32_t count, void (*task)(void*, int32_t), void* closure);

// One for each partition. ONNX Runtime takes as long to start many threads as a quantised layer
// takes to run. So if the last run had several parallel kernels, this one keeps the threads
// throughout.
class SessionPool {
 public:
  // `threads` is the most that a kernel asks for.
  SessionPool(int32_t threads, bool may_spin) : threads_(threads), may_spin_(may_spin) {}

  // Calls `work` on this thread, with session_parallel_for() leading to `run`'s pool.
  void lend_to(OrtKernelContext* run, const std::function<void()>& work);

 private:
  int32_t threads_;
  bool may_spin_;
  std::atomic<bool> keeps_threads_ = false;
};

}  // namespace autokernel::onnx
