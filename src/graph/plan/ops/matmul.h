// What matmuls of any types share.
#pragma once

#include "src/graph/plan/builder.h"

namespace autokernel::graph {

void check_factors(Outline& outline, DLDataType result);
void infer_matmul(Query& query);

// The factors as kernels take them, and the shape that the result then has.
struct Matrices {
  explicit Matrices(const Site& site);

  Ref left, right;
  Dims shape;
};

}  // namespace autokernel::graph
