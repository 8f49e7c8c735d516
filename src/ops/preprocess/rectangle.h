// The launch that fills one rectangle of preprocess's output: the picture, or a letterbox's bar.
#pragma once

#include "schemas/preprocess.h"
#include "src/ops/preprocess/geometry.h"

namespace autokernel::ops {

enum class OutputChannels : uint8_t { kRgb, kBgr, kGrey };

inline OutputChannels output_channels(const ak_op_call& call) {
  return static_cast<OutputChannels>(
      choice_of(call.attributes[schema::preprocess::kChannels], {"rgb", "bgr", "grey"}));
}

inline bool gives_planes(const ak_op_call& call) {
  return choice_of(call.attributes[schema::preprocess::kAxes], {"chw", "hwc"}) == 0;
}

inline float finite_number(const ak_attribute& attribute) {
  const auto value = static_cast<float>(attribute.real);
  if (!std::isfinite(value))
    reject(attribute.name, " is ", attribute.real, "; expected a finite number");
  return value;
}

void launch_rectangle(Planner& planner, const ak_op_call& call, const Frame& frame,
                      const Geometry& geometry, bool is_bar);

}  // namespace autokernel::ops
