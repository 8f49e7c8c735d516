#pragma once

#include <atomic>

#include "runtime/backends/cuda/cuda_api.h"
#include "runtime/backends/kernel_cache.h"
#include "runtime/core/device.h"

namespace autokernel::runtime::cuda {

// Runs `work` in `context`, and leaves the thread's current context as it was.
template <class Work>
void within(const Api& api, Handle context, Work&& work) {
  Handle current = nullptr;
  api.check(api.context_current(&current), "cuCtxGetCurrent");
  if (current == context) return work();
  api.check(api.context_push(context), "cuCtxPushCurrent");
  const auto pop = [&api](Handle popped) { api.context_pop(&popped); };
  const std::unique_ptr<void, decltype(pop)> restore(context, pop);
  work();
}

// While it lasts, this thread may load and allocate without spoiling a graph capture.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Api& api) : api_(api) {
    api.check(api.exchange_capture_mode(&mode_), "cuThreadExchangeStreamCaptureMode");
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { api_.exchange_capture_mode(&mode_); }

 private:
  const Api& api_;
  int mode_ = kCaptureModeRelaxed;
};

// A CUDA context, and the kernels that have been loaded into it.
class DriverContext {
 public:
  struct Function {
    Handle handle = nullptr;
    int max_group_size = 0;
    bool starts_early = false;
  };

  // Without a `borrowed` one it holds the primary context, which the CUDA runtime uses too.
  DriverContext(const Api& api, int device, Handle borrowed, const ak_device_info& info,
                const Tracer& tracer);
  DriverContext(const DriverContext&) = delete;
  DriverContext& operator=(const DriverContext&) = delete;
  ~DriverContext();

  const Api& api() const { return api_; }
  Handle handle() const { return handle_; }

  template <class Work>
  void enter(Work&& work) const {
    within(api_, handle_, work);
  }

  // For where nothing can be done about a failure.
  template <class Work>
  void enter_quietly(Work&& work) const noexcept {
    std::array<char, AK_MESSAGE_SIZE> ignored;
    capture(ignored.data(), [&] { enter(work); });
  }

  // Call it inside enter().
  const Function& function(const ak_kernel& kernel, const char* name);

  // Kernels may then be running on a stream that we cannot wait for, because it may be gone.
  void note_borrowed_stream() { has_borrowed_streams_ = true; }

 private:
  struct Module {
    std::unique_ptr<void, Result (*)(Handle)> handle;
    bool starts_early;
  };

  Module build(const ak_kernel& kernel);

  const Api api_;
  const Tracer tracer_;
  const int device_;
  const int shared_bytes_;  // The most that a block can have.
  const bool can_start_early_;
  const bool is_primary_;
  Handle handle_;
  std::atomic<bool> has_borrowed_streams_{false};
  std::atomic<bool> has_modules_{false};
  KernelCache<Module, Function> kernels_;
};

}  // namespace autokernel::runtime::cuda
