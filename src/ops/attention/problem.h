#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

// A call of attention, checked.
struct AttentionProblem {
  explicit AttentionProblem(const ak_op_call& call);

  Shape shape(int64_t rows, int64_t columns) const {
    Shape result = batch;
    result.insert(result.end(), {rows, columns});
    return result;
  }

  Shape batch;
  int64_t group = 1;  // So many of the last batch axis share a key and a value.
  int64_t queries = 0, keys = 0, features = 0, results = 0;
};

}  // namespace autokernel::ops
