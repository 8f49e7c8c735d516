// What follows the sum of a matmul or a convolution: activation(scale sum + bias + residual).
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

inline constexpr std::array kActivations{"none",       "clamp",      "gelu",      "silu",
                                         "hard_swish", "leaky_relu", "gelu_tanh", "quick_gelu"};

// Sets the scalars that name it, from its place in kActivations.
void describe_activation(Launch& launch, int activation);

// What the attribute calls it.
inline const char* activation_name(const ak_activation& activation) {
  uint32_t value = 0;
  std::memcpy(&value, &activation, sizeof value);  // A C caller's enum may hold anything.
  return value < kActivations.size() ? kActivations[value] : "unknown";
}

// Checked, as generators/activation.h takes it.
struct Activation {
  // `attributes` is the activation, which the clamp's bounds follow.
  Activation(const ak_attribute* attributes, const ak_attribute& leak);

  void describe(Launch& launch) const;

  int activation;
  float low = -HUGE_VALF;
  float high = HUGE_VALF;
  float slope;
};

// Checked, as generators/epilogue.h takes it. Both ops have these inputs in the same places.
struct Epilogue : Activation {
  enum Operand : int32_t { kBias = 2, kResidual, kScales, kSlopes, kResult };

  // The channels lie along `axis` of the result. The op checks the shape of the bias.
  Epilogue(const ak_op_call& call, const ak_attribute* attributes, const ak_attribute& leak,
           const Tensor& result, int axis);

  // Sets the scalars, and binds the bias, the scales and the slopes. `view_of` is given each one's
  // operand, and the tensor as broadcast to the result. What is absent is never read, and is
  // described by `result`, which has the right extents and is always there.
  void describe(Launch& launch, const Tensor& result,
                const std::function<View(int32_t, const Tensor&)>& view_of) const;

  std::optional<Tensor> bias, residual, scales, slopes;  // Broadcast to the result.
};

}  // namespace autokernel::ops
