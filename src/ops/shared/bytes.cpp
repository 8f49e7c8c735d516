#include "src/ops/shared/bytes.h"

namespace autokernel::ops {

ByteScale::ByteScale(const ak_attribute* attributes, DLDataType type)
    : scale(static_cast<float>(attributes[0].real)),
      zero_point(static_cast<int32_t>(attributes[1].integer)),
      flip(flip_of(type)) {
  if (!(scale > 0 && std::isfinite(scale)))
    reject(attributes[0].name, " is ", attributes[0].real, "; expected a positive number");
  if (attributes[1].integer < -flip || attributes[1].integer > 255 - flip)
    reject(attributes[1].name, " is ", attributes[1].integer, "; expected ", -flip, " to ",
           255 - flip);
}

void ByteScale::describe_input(Launch& launch, const std::array<const char*, 3>& names,
                               float ratio) const {
  launch.set(names[0], flip).set(names[1], zero_point + flip).set(names[2], ratio);
}

void ByteScale::describe_output(Launch& launch, float least, float most) const {
  const auto steps = [&](float bound) {
    return std::clamp(std::nearbyint(bound / scale), low(), high());
  };
  launch.set("output_low", steps(least))
      .set("output_high", steps(most))
      .set("output_zero", zero_point);
}

}  // namespace autokernel::ops
