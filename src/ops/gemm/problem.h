#pragma once

#include "schemas/gemm.h"
#include "src/ops/shared/epilogue.h"

namespace autokernel::ops::gemm {

using namespace schema::gemm;
using contract::kPanelWidth;

// Packed weights are op(B) in its own type, as (panel, k, column within the panel).
constexpr uint32_t kPanels = AK_LAYOUT_FIRST_OP_DEFINED;
constexpr uint32_t kPanelsOfTranspose = kPanels + 1;

// A call, checked, with transposes applied and every operand broadcast over C's batch axes.
struct Problem {
  explicit Problem(const ak_op_call& call);

  Tensor a;  // (..., m, k)
  Tensor b;  // (..., k, n)
  Tensor c;  // (..., m, n), with no data.
  int64_t m, n, k;
  std::string types;  // As its kernels name them.
  Epilogue epilogue;
  float alpha;
  float beta;
  bool allow_tf32;
};

// op(B), checked on its own.
Tensor right_operand(const ak_op_call& call);

void plan(const ak_op_call& call, Planner& planner);
Tensor pack(const ak_op_call& call, Planner& planner);

}  // namespace autokernel::ops::gemm
