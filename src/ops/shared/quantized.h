// What quantized_matmul and quantized_conv share. They have the same inputs and last attributes.
#pragma once

#include "schemas/quantized_matmul.h"
#include "src/ops/shared/bytes.h"
#include "src/ops/shared/dots.h"

namespace autokernel::ops::quantized {

using Operand = schema::quantized_matmul::Operand;

constexpr DotVariants kVariants{"dots", "tiles"};

// Plans a launch that packs `weights`, (channel, x, y, column, group), into operand `place`.
void pack_bytes(Planner& planner, const WordPanels& panels, const View& weights, DLDataType type,
                int32_t place);

// Binds them as they lie in `place`, for `uses` groups.
void bind_packed(Launch& launch, const WordPanels& panels, int32_t place, int64_t uses);

// All that follows the sums, checked, as generators/quantized.h takes it.
class Epilogue {
 public:
  // `attributes` start at "to". The columns lie along `axis` of the result, and `depth` is a sum's.
  Epilogue(const ak_op_call& call, const ak_attribute* attributes, const Shape& shape, int axis,
           int64_t depth);

  // `columns` are a group's. Their vectors move on by `group_step` with each of the groups.
  Launch launch(int64_t columns, int64_t groups, int64_t group_step) const;

  Tensor output;                   // With no data.
  std::optional<Tensor> residual;  // Broadcast to it.

 private:
  void describe_bytes(Launch& launch) const;

  const ak_op_call& call_;
  const ak_attribute* attributes_;
  int activation_;
  float least_ = -HUGE_VALF, most_ = HUGE_VALF;
};

}  // namespace autokernel::ops::quantized
