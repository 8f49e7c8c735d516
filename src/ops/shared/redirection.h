// Lets one op's plan be a part of another's.
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

// Passes launches on, with each operand in another place.
struct Redirection : ak_planner {
  struct Place {
    int32_t operand;
    int64_t start = 0;
  };

  // With `kernels_of`, the launches are that op's, and only serve the planning op's own.
  Redirection(ak_planner& to, const ak_op* kernels_of, std::vector<Place> moved);

  ak_planner& target;
  const ak_op* helper;
  std::vector<Place> places;
  const char* types = nullptr;  // If given, in place of each launch's.
  bool has_launched = false;
};

}  // namespace autokernel::ops
