#pragma once

#include "schemas/conv.h"
#include "src/ops/shared/dots.h"
#include "src/ops/shared/epilogue.h"
#include "src/ops/shared/tiles.h"
#include "src/ops/shared/window.h"

namespace autokernel::ops::convolution {

using namespace schema::conv;
using contract::kPanelWidth;

// Packed weights have this layout plus their number of groups. It is past any of gemm's.
constexpr uint32_t kPanels = 2 * AK_LAYOUT_FIRST_OP_DEFINED;

// Weights that were packed for Winograd's method have this layout plus their tile's side.
constexpr uint32_t kTransformed = kPanels - 8;

// The weights, checked on their own.
struct Filters {
  explicit Filters(const ak_op_call& call);

  bool is_depthwise() const { return channels == 1 && count == 1; }
  // Whether CUDA's kernel for narrow groups takes them, once their filters lie side by side.
  bool has_narrow_groups() const;
  bool is_transformed() const { return weights.layout > kTransformed && weights.layout < kPanels; }
  bool is_in_bf16() const { return weights.layout == bf16_layout; }

  Tensor weights;
  int32_t groups;
  int64_t channels = 0;  // In each group, as is the count.
  int64_t count = 0;
  int64_t depth = 0;  // Of a patch.
  uint32_t bf16_layout;
};

// A call, checked.
struct Problem {
  explicit Problem(const ak_op_call& call);

  Tensor input;
  Filters filters;
  Slide down;
  Slide across;
  Tensor output;  // With no data.
  Epilogue epilogue;
};

// All of some packed weights.
View packed_view(int32_t place, const Tensor& packed);

// It depends on the weights and the attributes alone, as packing does.
bool suits_winograd(const ak_op_call& call, const Filters& filters);
Tensor pack_for_winograd(const Filters& filters, Planner& planner);

// `launch` has all but the weights, and sees the tensors as images.
void launch_winograd(const Problem& problem, const ak_tensor& output, Launch launch,
                     Planner& planner);

// (channel, x, y, filter, group), for `groups` groups.
View filter_view(const Tensor& weights, int64_t groups);

// Null if the processor has no bf16 dot products, or they would not pay.
std::optional<Tensor> pack_in_bf16(const ak_op_call& call, const Filters& filters,
                                   Planner& planner);
void launch_in_bf16(const ak_op_call& call, const Problem& problem, Planner& planner);

void plan(const ak_op_call& call, Planner& planner);
Tensor pack(const ak_op_call& call, Planner& planner);

}  // namespace autokernel::ops::convolution
