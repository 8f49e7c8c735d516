#pragma once

#include "autokernel/struct_size.hpp"
#include "runtime/core/cpu/thread_pool.h"
#include "runtime/core/devices.h"
#include "runtime/core/indices.h"
#include "runtime/core/memory_space.h"

namespace autokernel::runtime {

class Context {
 public:
  explicit Context(const ak_context_options& options);

  // `other`'s device, kernels, threads and host memory, on the caller's `queue`.
  Context(const Context& other, void* queue);

  const ak_device_info& info() const { return opened_.info; }
  const Tracer& tracer() const { return tracer_; }
  ak_fallback fallback() const { return fallback_; }
  ak_cpu_level cpu_level() const { return cpu_level_; }
  ThreadPool& threads() { return *threads_; }

  // Null on the CPU.
  Device* device() const { return opened_.device.get(); }

  // Why this is a CPU context although another device was asked for; otherwise empty.
  const std::string& fallback_reason() const { return fallback_reason_; }

  // The context's device, as tensors name it.
  DLDevice place() const { return place_; }

  // Whether work on the device's queue is being recorded in a graph.
  bool capturing() const {
    return device() != nullptr && device()->queue_state() == QueueState::kCapturing;
  }

  // Refuses `what` while capturing, before the driver does so and spoils the capture.
  void forbid_capture(const char* what) const;

  // Waits for the device's work, and throws what went wrong in it.
  void synchronize();
  IndexFault& index_fault() { return index_fault_; }

  Memory& host_memory() { return *host_memory_; }

  // The host's on the CPU.
  Memory& device_memory() { return device() != nullptr ? device_memory_ : *host_memory_; }

 private:
  OpenedDevice open(const ak_context_options& options);

  Tracer tracer_;
  ak_fallback fallback_;
  ak_cpu_level cpu_level_;
  std::string fallback_reason_;
  std::shared_ptr<ThreadPool> threads_;
  std::shared_ptr<Memory> host_memory_;
  std::optional<ak_allocator> device_allocator_;
  OpenedDevice opened_;
  DLDevice place_;
  Memory device_memory_;
  IndexFault index_fault_{device()};
};

template <class T>
T& present(T* pointer, const char* name) {
  if (pointer == nullptr) reject(name, " is null");
  return *pointer;
}

}  // namespace autokernel::runtime

struct ak_context {
  std::shared_ptr<autokernel::runtime::Context> state;
};
