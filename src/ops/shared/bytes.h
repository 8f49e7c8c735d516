// Quantised bytes, as generators/rounding.h takes them.
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

inline int flip_of(DLDataType type) { return type.code == kDLInt ? 128 : 0; }

// A scale and a zero point, checked. They are two attributes in a row.
struct ByteScale {
  ByteScale(const ak_attribute* attributes, DLDataType type);

  // The steps from the zero point to the type's ends.
  float low() const { return static_cast<float>(-flip - zero_point); }
  float high() const { return low() + 255; }

  // `names` are the kernel's flip, zero and ratio. A step of these bytes counts as `ratio`.
  void describe_input(Launch& launch, const std::array<const char*, 3>& names, float ratio) const;

  // The result is also kept within `least` and `most`, which are real values.
  void describe_output(Launch& launch, float least = -HUGE_VALF, float most = HUGE_VALF) const;

  float scale;
  int32_t zero_point;
  int32_t flip;
};

}  // namespace autokernel::ops
