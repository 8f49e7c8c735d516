#pragma once

#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/backends/metal/metal_api.h"

namespace autokernel::runtime::metal {

// An MTLCommandQueue that remembers the first of our command buffers to fail. From then on every
// call throws, because nobody can tell which results are missing.
//
// Work that iOS refuses from the background never starts, and leaves the GPU sound. It fails one
// wait, and one of each thread that committed some of it. Then the queue goes on.
class CommandQueue {
 public:
  CommandQueue(const Api& api, Owned queue) : api_(api), queue_(std::move(queue)) {}

  Id handle() const { return queue_.get(); }

  // Commits a command buffer with one encoder, which `begin` makes and `encode` fills without
  // throwing. `what` is a constant, for error messages.
  template <class Encode>
  void submit(const char* what, const Api::Message<Id()>& begin, Encode&& encode) {
    const Api::Pool pool(api_);
    Id commands = new_commands();
    Id encoder = begin(commands);
    if (encoder == nullptr) fail(AK_DEVICE_ERROR, "Metal gave no command encoder for ", what);
    encode(encoder);
    api_.end_encoding(encoder);
    commit(what, commands);
  }

  // Waits for all that is committed, the caller's own work included.
  void finish();

 private:
  struct Pending {
    const char* what;
    std::shared_ptr<void> commands;
    std::thread::id committer;
  };

  Id new_commands() const;
  void commit(const char* what, Id commands);
  void forget_finished();

  const Api& api_;
  Owned queue_;
  std::mutex mutex_;
  std::deque<Pending> pending_;
  std::string fault_;
  std::string refusal_;
  bool is_refusal_new_ = false;  // No wait has reported it.
  std::set<std::thread::id> refused_;
};

}  // namespace autokernel::runtime::metal
