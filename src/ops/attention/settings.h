#pragma once

#include "schemas/attention.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {

// A launch with the scalars that all of attention's kernels take.
inline Launch attention_settings(const ak_op_call& call, const std::string& types) {
  using namespace schema::attention;
  const auto is_set = [&](Attribute which) { return call.attributes[which].integer != 0; };
  Launch launch{types};
  return launch.set("has_mask", call.inputs[kMask] != nullptr)
      .set("has_lengths", call.inputs[kLengths] != nullptr)
      .set("has_starts", call.inputs[kStarts] != nullptr)
      .set("causal", is_set(kCausal))
      .set("window", call.attributes[kWindow].integer)
      .set("zero_empty_rows", is_set(kZeroEmptyRows))
      .set("scale", number_of(call.attributes[kScale]))
      .set("soft_cap", number_of(call.attributes[kSoftCap]));
}

}  // namespace autokernel::ops
