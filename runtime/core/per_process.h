// State that a forked child cannot use: it has none of its parent's other threads, and any lock
// that they held stays locked.
#pragma once

#include <atomic>
#include <memory>

namespace autokernel::runtime {

// Grows by one in each forked child.
unsigned fork_generation() noexcept;

// A T that a child abandons, undestroyed, and replaces with a new one.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    Slot* slot = slot_.load(std::memory_order_acquire);
    if (is_ours(slot)) delete slot;
  }

  T& get() {
    Slot* slot = slot_.load(std::memory_order_acquire);
    if (is_ours(slot)) return slot->value;
    auto fresh = std::make_unique<Slot>();
    return slot_.compare_exchange_strong(slot, fresh.get()) ? fresh.release()->value : slot->value;
  }

 private:
  struct Slot {
    const unsigned generation = fork_generation();
    T value;
  };

  static bool is_ours(const Slot* slot) {
    return slot != nullptr && slot->generation == fork_generation();
  }

  std::atomic<Slot*> slot_{nullptr};
};

}  // namespace autokernel::runtime
