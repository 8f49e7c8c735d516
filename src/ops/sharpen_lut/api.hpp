#pragma once

#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"

namespace autokernel {

inline Report sharpen_lut(const Context& context, const Tensor& input, const Tensor& table,
                          const Tensor& output, ak_image_axes axes = AK_AXES_HWC) {
  return detail::reported(ak_sharpen_lut, context, &input, &table, &output, axes);
}

}  // namespace autokernel
