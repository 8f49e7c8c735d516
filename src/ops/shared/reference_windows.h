// For the references of ops that slide a window.
#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

// Calls `visit` with each tap of the window at an output pixel, and its row and column in the
// input.
template <class Visit>
void for_each_tap(const ak_op_call& call, const Index& at, int64_t height, int64_t width,
                  Visit&& visit) {
  const auto integer = [&](const char* name) { return attribute(call, name).integer; };
  const int64_t top = at[2] * integer("stride_y") - integer("pad_top");
  const int64_t left = at[3] * integer("stride_x") - integer("pad_left");
  const int64_t down = integer("dilation_y"), across = integer("dilation_x");
  for (int64_t v = 0; v < height; ++v) {
    for (int64_t u = 0; u < width; ++u) visit(v, u, top + v * down, left + u * across);
  }
}

inline bool is_inside(const ak_tensor& input, int64_t y, int64_t x) {
  return y >= 0 && y < input.shape[2] && x >= 0 && x < input.shape[3];
}

}  // namespace autokernel::reference
