#pragma once

#include <array>
#include <cstring>

#include "autokernel/ops.h"
#include "src/ops/loops.h"

namespace autokernel::ops {

// What the attribute calls it.
inline const char* activation_name(const ak_activation& activation) {
  constexpr std::array<const char*, 3> names{"none", "clamp", "gelu"};
  uint32_t value = 0;
  std::memcpy(&value, &activation, sizeof value);  // A C caller's enum may hold anything.
  return value < names.size() ? names[value] : "unknown";
}

// As the kernels take it: with no clamp, the bounds are infinite.
struct Activation {
  // From the attribute `activation`, which `clamp_min` and `clamp_max` follow.
  explicit Activation(const ak_attribute* attributes) {
    const int kind = choice_of(attributes[0], {"none", "clamp", "gelu"});
    const float least = number_of(attributes[1]), most = number_of(attributes[2]);
    is_gelu = kind == AK_ACTIVATION_GELU;
    if (kind != AK_ACTIVATION_CLAMP) return;
    if (least > most) reject("clamp_min is ", least, "; expected at most clamp_max, ", most);
    low = least;
    high = most;
  }

  bool is_gelu = false;
  float low = -HUGE_VALF;
  float high = HUGE_VALF;
};

}  // namespace autokernel::ops
