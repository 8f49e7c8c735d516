#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops::reduce {

enum Function : uint8_t { kSum, kMean, kMax, kMin };

// One reduction from memory to memory. An axis has the source's stride, and then the destination's.
struct Pass {
  struct Place {
    int32_t operand;
    int64_t offset = 0;
  };

  void launch(Planner& planner) const;

  // A GPU gives each result a block or a thread, so a few long reductions are cut into parts, whose
  // results a second pass reduces.
  int64_t parts_for(int64_t units) const;
  void launch_in_parts(Planner& planner, int64_t parts) const;

  // Whether neighbours in memory mostly have the same result.
  bool is_along() const;

  Function function;
  std::vector<Axis> kept, reduced;
  Place source, destination;
  float divisor;
  bool reads;      // There are elements to reduce.
  bool is_narrow;  // The floats have 16 bits.
};

}  // namespace autokernel::ops::reduce
