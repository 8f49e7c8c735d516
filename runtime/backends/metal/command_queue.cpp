#include "runtime/backends/metal/command_queue.h"

namespace autokernel::runtime::metal {

Id CommandQueue::new_commands() const {
  Id commands = api_.command_buffer(queue_.get());
  if (commands == nullptr) fail(AK_DEVICE_ERROR, "Metal gave no command buffer");
  return commands;
}

// With the mutex held. Throws if any has ever failed, other than by a refusal.
void CommandQueue::forget_finished() {
  for (; !pending_.empty(); pending_.pop_front()) {
    const Pending& oldest = pending_.front();
    const CommandStatus status = api_.status(oldest.commands.get());
    if (status < CommandStatus::kCompleted) break;
    if (status != CommandStatus::kError) continue;
    Id error = api_.error(oldest.commands.get());
    const std::string cause =
        concat(oldest.what, " failed on the GPU: ", api_.describe_error(error));
    if (error != nullptr && api_.error_code(error) == kNotPermitted) {
      if (!std::exchange(is_refusal_new_, true)) refusal_ = cause;
      refused_.insert(oldest.committer);
    } else if (fault_.empty()) {
      fault_ = cause;
    }
  }
  if (!fault_.empty()) fail(AK_DEVICE_ERROR, fault_);
}

void CommandQueue::commit(const char* what, Id commands) {
  const std::lock_guard lock(mutex_);
  forget_finished();
  pending_.push_back({what, api_.retained(commands), std::this_thread::get_id()});
  api_.commit(commands);
}

void CommandQueue::finish() {
  const Api::Pool pool(api_);
  commit("waiting", new_commands());
  std::unique_lock lock(mutex_);
  const std::deque<Pending> awaited = pending_;
  lock.unlock();
  // Command buffers start in order, but need not report their ends in order.
  for (const Pending& each : awaited) api_.wait(each.commands.get());
  lock.lock();
  forget_finished();
  const bool was_refused = refused_.erase(std::this_thread::get_id()) > 0;
  if (std::exchange(is_refusal_new_, false) || was_refused) fail(AK_DEVICE_ERROR, refusal_);
}

}  // namespace autokernel::runtime::metal
