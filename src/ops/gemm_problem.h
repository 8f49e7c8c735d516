#pragma once

#include "src/ops/activation.h"

namespace autokernel::ops::gemm {

// In the schema's order.
enum Operand : int32_t { kA, kB, kBias, kResidual, kC };
enum Attribute : uint8_t {
  kAlpha,
  kBeta,
  kTransposeA,
  kTransposeB,
  kActivation,
  kClampMin,
  kClampMax,
  kAllowTf32
};

// Packed weights are op(B) in f32, as (panel, k, column within the panel).
constexpr int64_t kPanelWidth = 16;
constexpr uint32_t kPanels = AK_LAYOUT_FIRST_OP_DEFINED;
constexpr uint32_t kPanelsOfTranspose = kPanels + 1;

// A call, checked, with transposes applied and every operand broadcast over C's batch axes.
struct Problem {
  explicit Problem(const ak_op_call& call);

  Shape c_shape;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  Tensor a;                    // (..., m, k)
  Tensor b;                    // (..., k, n)
  std::optional<Tensor> bias;  // Like the residual, (..., m, n).
  std::optional<Tensor> residual;
  float alpha;
  float beta;
  Activation activation;
  bool allow_tf32;
};

// op(B), checked on its own.
Tensor right_operand(const ak_op_call& call);

void plan(const ak_op_call& call, Planner& planner);
Tensor pack(const ak_op_call& call, Planner& planner);

}  // namespace autokernel::ops::gemm
