#include "schemas/group_norm.h"
#include "src/ops/group_norm/reference.h"
#include "src/ops/shared/epilogue.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/window.h"

namespace autokernel::ops {
namespace {

enum Operand : int32_t { kInput, kScale, kBias, kOutput };
enum Attribute : uint8_t { kGroups, kEpsilon, kActivation, kSlope = kActivation + 3 };

// In pixels. Short parts give the device more threads, but one block combines all of a group's.
int64_t part_length(const ak_tensor& input, int64_t groups, const Planner& planner) {
  constexpr int64_t kPartsOfUnit = 4096, kPartsOfGroup = 8192, kShortest = 4, kLongest = 64;
  const int64_t parts =
      std::min(kPartsOfUnit * planner.parallelism(), kPartsOfGroup * groups * input.shape[0]);
  return std::clamp(element_count(input) / parts, kShortest, kLongest);
}

bool launch_channels_last(const ak_op_call& call, Launch launch, Planner& planner) {
  const Tensor input = *call.inputs[kInput], output = *call.outputs[0];
  const Tensor from = input.sliced(0, 0, 1).sliced(1, 0, 1),
               to = output.sliced(0, 0, 1).sliced(1, 0, 1);
  std::vector<Axis> axes = merged_axes({&from, &to}, 4);
  if (axes.size() > 1) return false;
  axes.resize(1);
  axes.insert(axes.begin(), {input.shape[1], {input.strides[1], output.strides[1]}});
  axes.push_back({input.shape[0], {input.strides[0], output.strides[0]}});
  launch.bind("input", View(kInput).dimensions(axes, 0))
      .bind("scale", View(kScale).dimension(input.shape[1], call.inputs[kScale]->strides[0]))
      .bind("bias", View(kBias).dimension(input.shape[1], call.inputs[kBias]->strides[0]))
      .bind("output", View(kOutput).dimensions(axes, 1))
      .set("groups", call.attributes[kGroups].integer)
      .set("part_length", part_length(input, call.attributes[kGroups].integer, planner));
  return planner.try_launch("channels_last", launch);
}

void launch_groups(const ak_op_call& call, Launch launch, Planner& planner) {
  const ak_tensor &input = *call.inputs[kInput], &output = *call.outputs[0];
  const auto along = [&](int axis, int64_t extent, int64_t step) -> Axis {
    const auto of_vector = [&](Operand vector) {
      return axis == 1 ? step * call.inputs[vector]->strides[0] : 0;
    };
    return {extent,
            {step * input.strides[axis], of_vector(kScale), of_vector(kBias),
             step * output.strides[axis]}};
  };
  const int64_t groups = call.attributes[kGroups].integer, members = input.shape[1] / groups;
  std::vector<Axis> axes{along(3, input.shape[3], 1), along(2, input.shape[2], 1),
                         along(1, members, 1)};
  if (std::abs(input.strides[1]) < std::abs(input.strides[3]) && members > 1)
    std::rotate(axes.begin(), axes.begin() + 2, axes.end());
  axes.insert(axes.end(), {along(1, groups, members), along(0, input.shape[0], 1)});
  for (const Operand each : {kInput, kScale, kBias, kOutput})
    launch.bind(std::array{"input", "scale", "bias", "output"}[each],
                View(each).dimensions(axes, each));
  planner.launch({"groups"}, launch);
}

struct GroupNorm : schema::group_norm::Declaration {
  static constexpr auto reference = reference::group_norm;

  static Activation activation_of(const ak_op_call& call) {
    return {&call.attributes[kActivation], call.attributes[kSlope]};
  }

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[kInput];
    require_type("input", input, {AK_F32});
    if (input.rank != 4)
      reject("input has shape ", shape_text(input), "; expected (batch, channel, height, width)");
    for (const Operand each : {kScale, kBias}) {
      const char* name = each == kScale ? "scale" : "bias";
      const ak_tensor& vector = *call.inputs[each];
      require_type(name, vector, {AK_F32});
      if (vector.rank != 1 || vector.shape[0] != input.shape[1])
        reject(name, " has shape ", shape_text(vector), "; expected (", input.shape[1], ")");
    }
    const int32_t groups = count_of(call.attributes[kGroups], 1);
    if (input.shape[1] % groups != 0)
      reject("groups is ", groups, "; expected a divisor of the ", input.shape[1], " channels");
    number_of(call.attributes[kEpsilon]);
    activation_of(call);
    return {nullptr, AK_F32, shape_of(input)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    Launch launch{"f32",
                  {},
                  {},
                  planner.threads_for(static_cast<double>(element_count(*call.outputs[0])), 16e3)};
    activation_of(call).describe(launch.set("epsilon", number_of(call.attributes[kEpsilon])));
    if (!launch_channels_last(call, launch, planner)) launch_groups(call, launch, planner);
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    samples.add({channels_last(2, 24, 7, 9), dense({24}), dense({24})}, channels_last(2, 24, 7, 9),
                {int_attribute("groups", 4), string_attribute("activation", "silu")});
    samples.add({dense({2, 6, 5, 37}), dense({6}), dense({6})}, dense({2, 6, 5, 37}),
                {int_attribute("groups", 3)});
  }
};

constexpr ak_op kGroupNorm = define_op<WithHalves<GroupNorm>>(ak_group_norm_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_group_norm_op() { return &autokernel::ops::kGroupNorm; }
