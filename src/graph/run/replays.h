// A binding's steps as one launch. A recording holds only for the addresses that it was made at.
#pragma once

#include <list>

#include "autokernel/handles.hpp"

namespace autokernel::graph {

class Replays {
 public:
  // Null the first time, since addresses that never come again would not repay the recording.
  std::optional<Sequence>* at(const std::vector<ak_address>& bases) {
    std::vector<uint64_t> key;
    key.reserve(bases.size());
    for (const ak_address& base : bases)
      key.push_back(reinterpret_cast<uintptr_t>(base.data) + base.byte_offset);
    for (Recording& each : recordings_) {
      if (each.key != key) continue;
      if (!keeps_moving()) misses_ = 0;
      return &each.sequence;
    }
    ++misses_;
    recordings_.push_front({std::move(key), {}});
    if (recordings_.size() > kMostRecordings) recordings_.pop_back();
    return nullptr;
  }

  // Whether the caller's tensors are better copied to and from places that stay.
  bool keeps_moving() const { return misses_ > kMostRecordings; }

 private:
  static constexpr size_t kMostRecordings = 4;

  struct Recording {
    std::vector<uint64_t> key;
    std::optional<Sequence> sequence;
  };

  std::list<Recording> recordings_;
  size_t misses_ = 0;  // In a row.
};

}  // namespace autokernel::graph
