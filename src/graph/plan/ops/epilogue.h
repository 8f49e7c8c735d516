// What a matmul's or a convolution's kernel does to its sums.
#pragma once

#include "src/graph/plan/builder.h"

namespace autokernel::graph {

// Whether a tensor of `shape` has one element for each index along `axis` of `whole`, and no more.
bool runs_along(const Dims& shape, const Dims& whole, int axis);

// Whether all that was fused into the node keeps the shape of its sums, whose channels lie along
// `axis`.
bool epilogue_suits(const Query& query, int axis);

void set_activation(Call& call, const Activation& activation);

struct Epilogue {
  Epilogue(Site& site, int axis);

  // Of gemm or conv. `addend` is the residual, seen as `result` is.
  Call call(const ak_op* op, const Ref& data, const Ref& weights, const Ref* addend,
            const Ref& result) const;

  std::optional<Ref> bias, scales, slopes;
  std::optional<Ref> residual;  // Broadcast to the result.
  const Activation& activation;
  bool allows_tf32;
};

}  // namespace autokernel::graph
