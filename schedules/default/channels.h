// Buffers whose dimension 0 may hold a pixel's few channels, which only the call will tell.
#pragma once

#include "schedules/default/accesses.h"
#include "schedules/default/preamble.h"

namespace autokernel::schedules::nests {

class Channels {
 public:
  // For a nest whose vectors run along loop 0.
  void notice(const Nest& nest);

  // For vectors along `variable` that pick single channels.
  void notice_picked(const std::vector<Touch>& touches, const std::string& variable);

  // The numbers of channels that are worth code of their own.
  std::vector<int> counts() const;

  // The buffers' extents and strides for one of those.
  Layout layout_for(int count) const;
  const std::string& first_buffer() const { return *buffers_.begin(); }

 private:
  std::set<std::string> buffers_;
  int64_t last_picked_ = -1;
};

}  // namespace autokernel::schedules::nests
