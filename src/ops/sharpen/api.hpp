#pragma once

#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"

namespace autokernel {

inline Report sharpen(const Context& context, const Tensor& input, const Tensor& output,
                      ak_image_axes axes = AK_AXES_HWC) {
  return detail::reported(ak_sharpen, context, &input, &output, axes);
}

}  // namespace autokernel
