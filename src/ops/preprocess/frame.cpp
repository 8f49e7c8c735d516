#include "src/ops/preprocess/frame.h"

#include "schemas/preprocess.h"

namespace autokernel::ops {
namespace {

namespace frames = schema::preprocess;

enum class FrameFormat : uint8_t { kRgb, kBgr, kRgba, kBgra, kGrey, kNv12, kNv21, kI420 };

Plane plane_of(const ak_op_call& call, int32_t operand, int64_t channel = 0) {
  const ak_tensor& tensor = *call.inputs[operand];
  return {operand, channel == 0 ? 0 : channel * tensor.strides[2], tensor.strides[0],
          tensor.strides[1]};
}

void require_plane(const ak_op_call& call, int32_t operand, const Shape& shape) {
  const char* name = frames::Declaration::inputs[operand].name;
  const ak_tensor* plane = call.inputs[operand];
  if (plane == nullptr) reject(name, " is absent; expected shape ", shape_text(shape));
  require_type(name, *plane, {AK_U8});
  if (shape_of(*plane) != shape)
    reject(name, " has shape ", shape_text(*plane), "; expected ", shape_text(shape));
}

// U and V below Y, as cameras and OpenCV hold a whole frame.
void find_chroma_below(const ak_tensor& image, FrameFormat format, Frame& frame) {
  if (frame.height % 3 != 0 || frame.width % 2 != 0) {
    reject("image has shape ", shape_text(image), "; without chroma, expected a whole frame of ",
           "(3/2 height, width), whose height and width are even");
  }
  frame.height = frame.height / 3 * 2;
  const Plane luma = frame.planes[0];
  const int64_t start = frame.height * luma.row_stride;
  if (format != FrameFormat::kI420) {
    frame.planes[1] = {luma.operand, start, luma.row_stride, 2 * luma.step};
    frame.planes[2] = {luma.operand, start + luma.step, luma.row_stride, 2 * luma.step};
  } else if (luma.row_stride == frame.width * luma.step) {
    frame.planes[1] = {luma.operand, start, luma.row_stride / 2, luma.step};
    frame.planes[2] = {luma.operand, start + start / 4, luma.row_stride / 2, luma.step};
  } else {
    reject(
        "image is a whole i420 frame with padded rows; expected its planes apart, in chroma and "
        "chroma_v");
  }
}

}  // namespace

Frame::Frame(const ak_op_call& call) {
  const ak_attribute& name = call.attributes[frames::kFormat];
  const auto format = static_cast<FrameFormat>(
      choice_of(name, {"rgb", "bgr", "rgba", "bgra", "grey", "nv12", "nv21", "i420"}));
  const ak_tensor& image = *call.inputs[frames::kImage];
  require_type("image", image, {AK_U8});
  const int64_t channels = format <= FrameFormat::kBgr ? 3 : format <= FrameFormat::kBgra ? 4 : 1;
  if (!(image.rank == 2 && channels == 1) && !(image.rank == 3 && image.shape[2] == channels)) {
    reject("image has shape ", shape_text(image), "; for ", name.string,
           ", expected (height, width", channels > 1 ? concat(", ", channels) : "", ")");
  }
  height = image.shape[0];
  width = image.shape[1];
  is_yuv = format >= FrameFormat::kNv12;
  for (int i = 0; i < 3; ++i) planes[i] = plane_of(call, frames::kImage, channels > 1 ? i : 0);
  if (planes[0].step == channels && (channels == 1 || image.strides[2] == 1))
    dense_channels = channels;

  const int most_planes = format == FrameFormat::kI420 ? 3 : is_yuv ? 2 : 1;
  for (int i = most_planes; i < 3; ++i) {
    if (call.inputs[i] != nullptr)
      reject(frames::Declaration::inputs[i].name, " was given, but ", name.string,
             " has no such plane");
  }
  const Shape half{(height + 1) / 2, (width + 1) / 2};
  if (is_yuv && call.inputs[frames::kChroma] == nullptr &&
      call.inputs[frames::kChromaV] == nullptr) {
    find_chroma_below(image, format, *this);
  } else if (format == FrameFormat::kI420) {
    for (const int32_t operand : {frames::kChroma, frames::kChromaV}) {
      require_plane(call, operand, half);
      planes[operand] = plane_of(call, operand);
    }
  } else if (is_yuv) {
    require_plane(call, frames::kChroma, {half[0], half[1], 2});
    for (int i = 0; i < 2; ++i) planes[1 + i] = plane_of(call, frames::kChroma, i);
  }
  if (format == FrameFormat::kNv21) std::swap(planes[1], planes[2]);
  if (format == FrameFormat::kBgr || format == FrameFormat::kBgra) std::swap(planes[0], planes[2]);
  if (std::min(height, width) < 1 || std::max(height, width) > kLongestSide)
    reject("the frame is ", height, " high and ", width, " wide; expected sides from 1 to ",
           kLongestSide);
}

}  // namespace autokernel::ops
