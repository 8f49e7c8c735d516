// Block-quantised weights, checked, as generators/blocks.h takes them.
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

struct Blocks {
  // The weights are input `first`, and their scales and zero points follow.
  Blocks(const ak_op_call& call, int32_t first, const ak_attribute& width);

  // Refuses a depth that does not end in the last block.
  void require_depth(const char* name, int64_t depth) const;

  void describe(Launch& launch) const;

  int32_t place;
  Tensor weights, scales;
  std::optional<Tensor> zero_points;
  int32_t bits;
  int64_t rows = 0, count = 0, size = 0;
};

}  // namespace autokernel::ops
