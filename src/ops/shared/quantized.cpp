#include "src/ops/shared/quantized.h"

#include "src/ops/shared/epilogue.h"

namespace autokernel::ops::quantized {
namespace {

using contract::kPanelWidth;
using Attribute = schema::quantized_matmul::Attribute;

const char* name_of(Operand operand) {
  return schema::quantized_matmul::Declaration::inputs[operand].name;
}

void require_vector(const ak_op_call& call, Operand operand,
                    std::initializer_list<DLDataType> types, int64_t length) {
  const ak_tensor* given = call.inputs[operand];
  if (given == nullptr) return;
  require_type(name_of(operand), *given, types);
  const bool may_be_one = operand != Operand::kBias;
  if (given->rank > 1 ||
      !(element_count(*given) == length || (may_be_one && element_count(*given) == 1))) {
    reject(name_of(operand), " has shape ", shape_text(*given), "; expected (", length, ")",
           may_be_one && length != 1 ? " or one element" : "");
  }
}

View sums_view(const WordPanels& panels, int32_t place) {
  View view(place);
  view.offset = panels.groups * panels.count() * panels.panel_bytes() / 4;
  return view;
}

}  // namespace

void pack_bytes(Planner& planner, const WordPanels& panels, const View& weights, DLDataType type,
                int32_t place) {
  const View sums = sums_view(panels, place)
                        .dimension(kPanelWidth, 1)
                        .dimension(panels.count(), kPanelWidth)
                        .dimension(panels.groups, panels.count() * kPanelWidth);
  planner.launch(
      {"pack"},
      panels.packing("u8", planner, weights, place).bind("sums", sums).set("flip", flip_of(type)));
}

void bind_packed(Launch& launch, const WordPanels& panels, int32_t place, int64_t uses) {
  // The sums' view reaches over the slack, so that a temporary has it too.
  const int64_t columns = panels.count() * kPanelWidth;
  launch.bind("weights", panels.reading(place, uses))
      .bind("weight_sums", sums_view(panels, place)
                               .dimension(columns + WordPanels::kSlackBytes / 4, 1)
                               .dimension(uses, panels.groups > 1 ? columns : 0));
}

Epilogue::Epilogue(const ak_op_call& call, const ak_attribute* attributes, const Shape& shape,
                   int axis, int64_t depth)
    : call_(call),
      attributes_(attributes),
      activation_(choice_in(attributes[Attribute::kActivation], kActivations)) {
  const std::array types{AK_F32, AK_U8, AK_I8, AK_I32};
  output = {nullptr, types[choice_of(attributes[Attribute::kTo], {"f32", "u8", "i8", "i32"})],
            shape};
  require_vector(call, Operand::kInputScale, {AK_F32}, 1);
  require_vector(call, Operand::kInputZeroPoint, {call.inputs[Operand::kInput]->dtype}, 1);
  require_vector(call, Operand::kWeightScales, {AK_F32}, shape[axis]);
  require_vector(call, Operand::kWeightZeroPoints, {call.inputs[Operand::kWeights]->dtype},
                 shape[axis]);
  require_vector(call, Operand::kBias, {AK_I32, AK_F32}, shape[axis]);
  if (const ak_tensor* given = call.inputs[Operand::kResidual])
    residual = addend_for("residual", *given, shape, output.dtype);
  if (same_type(output.dtype, AK_I32)) {
    require_vector(call, Operand::kBias, {AK_I32}, shape[axis]);
    for (const Operand operand :
         {Operand::kInputScale, Operand::kWeightScales, Operand::kResidual}) {
      if (call.inputs[operand] != nullptr) reject("an output of i32 takes no ", name_of(operand));
    }
  } else if (depth > contract::kDeepestIntegerSum) {
    fail(AK_TOO_LARGE, "a sum has ", depth, " terms; past the limit of ",
         contract::kDeepestIntegerSum, ", it may not fit an i32");
  }
  const int last = is_real(output.dtype)    ? AK_ACTIVATION_QUICK_GELU
                   : output.dtype.bits == 8 ? AK_ACTIVATION_CLAMP
                                            : AK_ACTIVATION_NONE;
  if (activation_ > last)
    reject("activation is \"", kActivations[activation_], "\", which needs an output of f32");
  if (activation_ == AK_ACTIVATION_CLAMP) {
    least_ = number_of(attributes[Attribute::kClampMin]);
    most_ = number_of(attributes[Attribute::kClampMax]);
    if (least_ > most_) reject("clamp_min is ", least_, "; expected at most clamp_max, ", most_);
  }
  launch(1, 1, 0);  // It checks the scales.
}

Launch Epilogue::launch(int64_t columns, int64_t groups, int64_t group_step) const {
  Launch launch{output.dtype.bits == 8 ? "u8" : "u8_f32"};
  const auto vector = [&](Operand operand, const char* name, const char* flag) {
    const ak_tensor* given = call_.inputs[operand];
    const int64_t stride = given == nullptr             ? 1
                           : element_count(*given) == 1 ? 0
                                                        : given->strides[0];
    View view(given != nullptr ? operand : AK_VIEW_UNUSED);
    if (operand >= Operand::kWeightScales)
      view.dimension(columns, stride).dimension(groups, group_step * stride);
    launch.bind(name, view).set(flag, given != nullptr);
  };
  const ak_tensor* bias = call_.inputs[Operand::kBias];
  const bool has_offset = bias != nullptr && is_real(bias->dtype);
  vector(Operand::kInputZeroPoint, "input_zero", "has_input_zero");
  vector(Operand::kInputScale, "input_scale", "has_input_scale");
  vector(Operand::kWeightZeroPoints, "weight_zeros", "has_weight_zeros");
  vector(Operand::kWeightScales, "weight_scales", "has_weight_scales");
  vector(Operand::kBias, "bias", "has_integer_bias");
  launch.set("has_integer_bias", bias != nullptr && !has_offset).set("has_offset", has_offset);
  launch.set("input_flip", flip_of(call_.inputs[Operand::kInput]->dtype))
      .set("weight_flip", flip_of(call_.inputs[Operand::kWeights]->dtype))
      .set("has_residual", residual.has_value())
      .set("is_raw", same_type(output.dtype, AK_I32))
      .set("clamp_min", least_)
      .set("clamp_max", most_)
      .set("slope", number_of(attributes_[Attribute::kSlope]));
  describe_activation(launch, activation_);
  describe_bytes(launch);
  return launch;
}

void Epilogue::describe_bytes(Launch& launch) const {
  const std::array unscaled{float_attribute("", 1), int_attribute("", 0)};
  const auto scale_at = [&](Attribute first) {
    return ByteScale(output.dtype.bits == 8 ? &attributes_[first] : unscaled.data(), output.dtype);
  };
  const bool rounds_sum = output.dtype.bits == 8 && attributes_[Attribute::kSumScale].real != 0;
  const ByteScale result = scale_at(Attribute::kOutputScale),
                  addend = scale_at(Attribute::kResidualScale);
  const ByteScale sum = rounds_sum ? scale_at(Attribute::kSumScale) : result;
  result.describe_output(launch, least_, most_);
  addend.describe_input(launch, {"residual_flip", "residual_zero", "residual_ratio"},
                        addend.scale / result.scale);
  launch.set("divisor", sum.scale)
      .set("rounds_sum", rounds_sum)
      .set("sum_ratio", sum.scale / result.scale);
  launch.set("sum_low", sum.low()).set("sum_high", sum.high());
}

}  // namespace autokernel::ops::quantized
