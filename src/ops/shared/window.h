// What the ops that slide a window over (batch, channel, height, width) share.
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

// A window along one axis, checked. An op's first attributes are its strides, dilations and pads.
struct Slide {
  // `axis` is 0 for rows and 1 for columns.
  Slide(const ak_op_call& call, int axis, int64_t taps, bool round_up = false);

  int32_t inputs, size, stride, dilation, before, after, outputs;
};

// As generators/window.h takes them.
void describe_window(Launch& launch, const Slide& across, const Slide& down);

// Rejects an operand that is not a batch of images, or whose images have no pixels.
void require_images(const char* name, const ak_tensor& tensor,
                    std::initializer_list<DLDataType> types = {AK_F32});

// (channel, x, y, image).
View image_view(int32_t place, const ak_tensor& images);

// For samples: no data, and channels last in memory.
Tensor channels_last(int64_t batch, int64_t channels, int64_t height, int64_t width);

// For typed C functions: calls `op` with the window's attributes, and then the others.
template <class... Attributes>
ak_status call_with_window(ak_context* context, const ak_op* op,
                           std::initializer_list<const ak_tensor*> inputs, const ak_tensor* output,
                           ak_report* report, const ak_window& window, Attributes... others) {
  const auto named = [op](int which, int32_t value) {
    return int_attribute(op->attributes[which].default_value.name, value);
  };
  return call_op(
      context, op, inputs, output,
      {named(0, window.strides[0]), named(1, window.strides[1]), named(2, window.dilations[0]),
       named(3, window.dilations[1]), named(4, window.pads[0]), named(5, window.pads[1]),
       named(6, window.pads[2]), named(7, window.pads[3]), others...},
      report);
}

}  // namespace autokernel::ops
