#include "src/ops/shared/image.h"

namespace autokernel::ops {
namespace {

constexpr int64_t kMostChannels = 4;
constexpr double kElementsPerThread = 48 * 1024;

enum Position : uint8_t { kBatch, kHeight, kWidth, kChannel };

// The image as (batch, height, width, channel).
Tensor in_standard_order(const ak_tensor& image, const ak_attribute& axes) {
  Tensor result = image;
  if (image.rank == 2) {
    result.rank = 3;
    result.shape[2] = 1;
  }
  Shape shape = shape_of(result);
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  result = broadcast_to(result, shape);
  const bool channels_first = choice_of(axes, {"hwc", "chw"}) == 1 && image.rank > 2;
  return channels_first ? result.transposed(1, 2).transposed(2, 3) : result;
}

bool interleaves(const Tensor& image) {
  return image.strides[kChannel] == 1 &&
         (image.shape[kWidth] == 1 || image.strides[kWidth] == image.shape[kChannel]);
}

}  // namespace

ak_attribute axes_attribute(ak_image_axes axes) {
  const char* name = axes == AK_AXES_CHW ? "chw" : "unknown";
  return string_attribute("axes", axes == AK_AXES_HWC ? "hwc" : name);
}

int64_t image_channels(const ak_tensor& image, const ak_attribute& axes) {
  if (image.rank < 2 || image.rank > 4) {
    reject("input has shape ", shape_text(image), "; expected an image of rank 2, 3 or 4");
  }
  const int64_t channels = in_standard_order(image, axes).shape[kChannel];
  if (channels > kMostChannels) {
    reject("input has shape ", shape_text(image), ", which is ", channels, " channels with axes ",
           axes.string, "; expected 1 to ", kMostChannels);
  }
  return channels;
}

ImageRows::ImageRows(const ak_op_call& call, int32_t output_operand)
    : output(output_operand), type(call.inputs[0]->dtype) {
  const Tensor from = in_standard_order(*call.inputs[0], call.attributes[0]);
  const Tensor to = in_standard_order(*call.outputs[0], call.attributes[0]);
  const int64_t channels = from.shape[kChannel];
  if (interleaves(from) && interleaves(to)) step = static_cast<int32_t>(channels);
  planes = channels / step;
  const auto describe = [&](View& view, const Tensor& image) {
    view.dimension(image.shape[kWidth] * step, step > 1 ? 1 : image.strides[kWidth])
        .dimension(image.shape[kHeight], image.strides[kHeight])
        .dimension(planes, image.strides[kChannel])
        .dimension(image.shape[kBatch], image.strides[kBatch]);
  };
  describe(input, from);
  describe(output, to);
}

void ImageRows::launch(Planner& planner, std::vector<ak_view> views) const {
  double elements = 1;
  for (int axis = 0; axis < input.rank; ++axis)
    elements *= static_cast<double>(input.extents[axis]);
  planner.launch({"wide_rows", "wide_channels", "rows", "strided"},
                 {type_name(type),
                  std::move(views),
                  {scalar(step)},
                  planner.threads_for(elements, kElementsPerThread)});
}

std::vector<Tensor> image_samples(DLDataType type) {
  std::vector<Tensor> images{Samples::dense(type, {1, 1, 1}), Samples::dense(type, {2, 9000, 1}),
                             Samples::dense(type, {2, 3, 13, 88}).transposed(1, 2).transposed(2, 3),
                             Samples::dense(type, {9, 37, 4}).sliced(2, 1, 2)};
  for (int64_t channels = 1; channels <= kMostChannels; ++channels) {
    images.push_back(Samples::dense(type, {7, 92, channels}).sliced(1, 0, 84));
    images.push_back(Samples::dense(type, {37, 528, channels}));
    images.push_back(Samples::dense(type, {5, 75, channels}));
  }
  return images;
}

}  // namespace autokernel::ops
