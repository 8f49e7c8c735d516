#include "src/graph/engine.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace autokernel::graph {

void start_copy(const Context& context, const Tensor& source, const Tensor& destination) {
  if (source.device.device_type == kDLCPU || destination.device.device_type == kDLCPU)
    return context.copy(source, destination);
  strided_copy(context, source, destination);
}

void trim_heap() {
#ifdef __GLIBC__  // Other C libraries unmap large blocks at once.
  malloc_trim(0);
#endif
}

std::unique_lock<std::mutex> Engine::turn() {
  return on_cpu() ? std::unique_lock<std::mutex>() : std::unique_lock(turn_);
}

void Engine::refuse_forked_child() const {
  if (!on_cpu() && getpid() != process_)
    fail(AK_UNAVAILABLE,
         "the GPU was opened before this process was forked, and does not work in a child");
}

std::shared_ptr<DeviceTensor> Engine::workspace(size_t bytes) {
  const auto floats = static_cast<int64_t>(bytes / sizeof(float) + 1);
  std::unique_lock lock(mutex_);
  std::unique_ptr<DeviceTensor> memory;
  if (!idle_.empty()) {
    memory = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!memory || memory->shape[0] < floats) {
    memory.reset();
    memory = std::make_unique<DeviceTensor>(context_, AK_F32, Shape{floats});
  }
  idle_.reserve(idle_.size() + lent_ + 1);  // So that giving it back cannot fail.
  ++lent_;
  lock.unlock();
  return {memory.release(), [this](DeviceTensor* returned) {
            const std::lock_guard guard(mutex_);
            idle_.emplace_back(returned);
            --lent_;
          }};
}

}  // namespace autokernel::graph
