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
      if (misses_ <= kMostRecordings) misses_ = 0;
      return &each.sequence;
    }
    ++misses_;
    has_moved_.resize(key.size());
    for (size_t i = 0; i < key.size() && !recordings_.empty(); ++i)
      has_moved_[i] = has_moved_[i] || key[i] != recordings_.front().key[i];
    recordings_.push_front({std::move(key), {}});
    if (recordings_.size() > kMostRecordings) recordings_.pop_back();
    return nullptr;
  }

  // Whether that base's tensor is better copied to and from a place that stays.
  bool keeps_moving(size_t base) const { return misses_ > kMostRecordings && has_moved_[base]; }

 private:
  static constexpr size_t kMostRecordings = 4;

  struct Recording {
    std::vector<uint64_t> key;
    std::optional<Sequence> sequence;
  };

  std::list<Recording> recordings_;
  std::vector<bool> has_moved_;
  size_t misses_ = 0;  // In a row.
};

}  // namespace autokernel::graph
