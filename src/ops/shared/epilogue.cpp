#include "src/ops/shared/epilogue.h"

namespace autokernel::ops {

void describe_activation(Launch& launch, int activation) {
  const int form = std::max(activation - AK_ACTIVATION_LEAKY_RELU, 0);
  launch.set("activation", form != contract::kByErf ? contract::kGelu : std::max(activation - 1, 0))
      .set("gelu_form", form);
}

Activation::Activation(const ak_attribute* attributes, const ak_attribute& leak)
    : activation(choice_in(attributes[0], kActivations)), slope(number_of(leak)) {
  const float least = number_of(attributes[1]), most = number_of(attributes[2]);
  if (activation != AK_ACTIVATION_CLAMP) return;
  if (least > most) reject("clamp_min is ", least, "; expected at most clamp_max, ", most);
  low = least;
  high = most;
}

void Activation::describe(Launch& launch) const {
  launch.set("clamp_min", low).set("clamp_max", high).set("slope", slope);
  describe_activation(launch, activation);
}

Epilogue::Epilogue(const ak_op_call& call, const ak_attribute* attributes, const ak_attribute& leak,
                   const Tensor& result, int axis)
    : Activation(attributes, leak) {
  const auto along_channels = [&](Operand operand, const char* name) -> std::optional<Tensor> {
    const ak_tensor* vector = call.inputs[operand];
    if (vector == nullptr) return std::nullopt;
    require_type(name, *vector, {result.dtype});
    if (vector->rank != 1 || vector->shape[0] != result.shape[axis])
      reject(name, " has shape ", shape_text(*vector), "; expected (", result.shape[axis], ")");
    Tensor spread = result;
    std::fill_n(spread.strides, spread.rank, 0);
    spread.strides[axis] = vector->strides[0];
    return spread;
  };
  const auto addend = [&](Operand operand, const char* name) -> std::optional<Tensor> {
    if (call.inputs[operand] == nullptr) return std::nullopt;
    return addend_for(name, *call.inputs[operand], shape_of(result), result.dtype);
  };
  bias = axis == result.rank - 1 ? addend(kBias, "bias") : along_channels(kBias, "bias");
  residual = addend(kResidual, "residual");
  scales = along_channels(kScales, "scales");
  slopes = along_channels(kSlopes, "slopes");

  if (slopes && activation != AK_ACTIVATION_LEAKY_RELU)
    reject("there are slopes, and activation is \"", attributes[0].string,
           "\"; expected leaky_relu");
}

void Epilogue::describe(Launch& launch, const Tensor& result,
                        const std::function<View(int32_t, const Tensor&)>& view_of) const {
  const auto view = [&](Operand operand, const std::optional<Tensor>& tensor) {
    return tensor ? view_of(operand, *tensor) : view_of(kResult, result);
  };
  launch.bind("bias", view(kBias, bias))
      .bind("scales", view(kScales, scales))
      .bind("slopes", view(kSlopes, slopes))
      .set("has_bias", bias.has_value())
      .set("has_scales", scales.has_value())
      .set("has_slopes", slopes.has_value())
      .set("has_residual", residual.has_value());
  Activation::describe(launch);
}

}  // namespace autokernel::ops
