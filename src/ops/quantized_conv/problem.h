#pragma once

#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/quantized.h"
#include "src/ops/shared/window.h"

namespace autokernel::ops::quantized {

// The weights, checked on their own.
struct Filters {
  explicit Filters(const ak_op_call& call);

  View view() const;  // As pack_bytes() takes it.

  Tensor weights;
  int32_t groups;
  bool is_depthwise;  // Then they are packed as one group, whose runs are the window's columns.
  WordPanels panels{};
  uint32_t layout;  // When packed.
};

// A call, checked.
struct ConvProblem {
  explicit ConvProblem(const ak_op_call& call);

  Tensor input;
  Filters filters;
  Slide down;
  Slide across;
  Epilogue epilogue;
};

void plan_conv(const ak_op_call& call, Planner& planner);
Tensor pack_filters(const ak_op_call& call, Planner& planner);

}  // namespace autokernel::ops::quantized
