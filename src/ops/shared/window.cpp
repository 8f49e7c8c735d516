#include "src/ops/shared/window.h"

namespace autokernel::ops {

Slide::Slide(const ak_op_call& call, int axis, int64_t taps, bool round_up)
    : inputs(static_cast<int32_t>(call.inputs[0]->shape[2 + axis])),
      size(static_cast<int32_t>(taps)),
      stride(count_of(call.attributes[axis], 1)),
      dilation(count_of(call.attributes[2 + axis], 1)),
      before(count_of(call.attributes[4 + axis], 0)),
      after(count_of(call.attributes[6 + axis], 0)) {
  const char* unit = axis == 0 ? " rows" : " columns";
  const int64_t padded = int64_t{inputs} + before + after;
  const int64_t reach = (taps - 1) * dilation + 1;
  if (padded + stride > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, "with its padding and a stride, input is past the limit of ",
         AK_MAX_ELEMENTS, unit);
  }
  const int64_t room = padded - reach + (round_up ? stride - 1 : 0);
  if (room < 0) reject("the window spans ", reach, unit, ", and the padded input has ", padded);
  outputs = static_cast<int32_t>(room / stride + 1);
  // A window that only rounding gives must start before the last padding.
  if (round_up && int64_t{outputs - 1} * stride >= inputs + before) --outputs;
}

void describe_window(Launch& launch, const Slide& across, const Slide& down) {
  launch.set("size_x", across.size).set("stride_x", across.stride);
  launch.set("dilation_x", across.dilation).set("pad_x", across.before);
  launch.set("size_y", down.size).set("stride_y", down.stride);
  launch.set("dilation_y", down.dilation).set("pad_y", down.before);
}

void require_images(const char* name, const ak_tensor& tensor,
                    std::initializer_list<DLDataType> types) {
  require_type(name, tensor, types);
  if (tensor.rank != 4 || tensor.shape[2] == 0 || tensor.shape[3] == 0) {
    reject(name, " has shape ", shape_text(tensor),
           "; expected 4 axes, with a height and a width of at least 1");
  }
}

View image_view(int32_t place, const ak_tensor& images) {
  View view(place);
  for (const int axis : {1, 3, 2, 0}) view.dimension(images.shape[axis], images.strides[axis]);
  return view;
}

Tensor channels_last(int64_t batch, int64_t channels, int64_t height, int64_t width) {
  return Samples::dense(AK_F32, {batch, height, width, channels}).transposed(1, 3).transposed(2, 3);
}

}  // namespace autokernel::ops
