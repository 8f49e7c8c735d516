#include "src/graph/run/engine.h"

namespace autokernel::graph {

std::unique_lock<std::mutex> Engine::turn() {
  if (on_cpu()) return {};
  if (getpid() != process_)
    fail(AK_UNAVAILABLE,
         "the GPU was opened before this process was forked, and does not work in a child");
  return std::unique_lock(turn_);
}

std::shared_ptr<DeviceTensor> Engine::workspace(size_t bytes) {
  auto floats = static_cast<int64_t>(bytes / sizeof(float) + 1);
  std::unique_lock lock(mutex_);
  std::unique_ptr<DeviceTensor> memory;
  if (!idle_.empty()) {
    memory = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!memory || memory->shape[0] < floats) {
    // Lengths that grow by one must not allocate each time.
    if (memory)
      floats = std::max(floats, std::min<int64_t>(memory->shape[0] * 5 / 4, AK_MAX_ELEMENTS));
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
