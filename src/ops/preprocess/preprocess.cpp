#include "schemas/preprocess.h"

#include "src/ops/preprocess/geometry.h"
#include "src/ops/preprocess/reference.h"
#include "src/ops/shared/bytes.h"
#include "src/ops/shared/image.h"

namespace autokernel::ops {
namespace {

namespace steps = schema::preprocess;

enum class OutputChannels : uint8_t { kRgb, kBgr, kGrey };

OutputChannels output_channels(const ak_op_call& call) {
  return static_cast<OutputChannels>(choice_of(call.attributes[steps::kChannels], {"rgb", "bgr", "grey"}));
}

bool gives_planes(const ak_op_call& call) { return choice_of(call.attributes[steps::kAxes], {"chw", "hwc"}) == 0; }

float finite_number(const ak_attribute& attribute) {
  const auto value = static_cast<float>(attribute.real);
  if (!std::isfinite(value)) reject(attribute.name, " is ", attribute.real, "; expected a finite number");
  return value;
}

// Grey is Y alone.
void describe_yuv(const ak_op_call& call, Launch& launch) {
  const bool is_709 = choice_of(call.attributes[steps::kMatrix], {"bt601", "bt709"}) == 1;
  const bool is_full = choice_of(call.attributes[steps::kRange], {"video", "full"}) == 1;
  const float red = is_709 ? 0.2126F : 0.299F, blue = is_709 ? 0.0722F : 0.114F, green = 1 - red - blue;
  const float gain = output_channels(call) == OutputChannels::kGrey ? 0 : is_full ? 2 : 255.0F / 112;
  launch.set("black", is_full ? 0.0F : 16.0F).set("luma_gain", is_full ? 1 : 255.0F / 219);
  launch.set("red_by_v", gain * (1 - red)).set("green_by_v", -gain * (1 - red) * red / green);
  launch.set("blue_by_u", gain * (1 - blue)).set("green_by_u", -gain * (1 - blue) * blue / green);
}

// Launches a kernel for one rectangle of the output.
class Rectangle {
 public:
  // A letterbox's bar is the frame's first pixel, with no weight.
  Rectangle(const ak_op_call& call, const Frame& frame, const Geometry& geometry, bool is_bar)
      : call_(call), frame_(frame), axes_(geometry.axes), is_transposed_(geometry.is_transposed), is_bar_(is_bar) {
    for (Geometry::Axis& axis : axes_) {
      if (is_bar) std::tie(axis.start, axis.length) = std::pair(0, 1);
    }
    frame_.is_yuv &= !is_bar;
    if (is_bar) frame_.planes.fill(frame.planes[0]);
    if (is_bar) frame_.dense_channels = 1;
  }

  void launch(Planner& planner) const {
    if (axes_[0].pictured == 0 || axes_[1].pictured == 0) return;
    const auto& [rows, columns] = axes_;
    // YUV's views start at a whole block of 2 x 2.
    const int share = frame_.is_yuv ? 2 : 1;
    const int64_t top = rows.start / share * share, left = columns.start / share * share;
    const int64_t height = rows.start + rows.length - top, width = columns.start + columns.length - left;
    Launch shared = geometry(planner, top, left);
    describe_yuv(call_, shared);
    const auto bind_planes = [&](Launch& launch, int64_t luma_width) {
      launch.bind("first", frame_.planes[0].view(top, left, height, luma_width));
      for (int i = 1; i < 3; ++i) {
        launch.bind(i == 1 ? "second" : "third",
                    frame_.planes[i].view(top / share, left / share, divide_up(height, share), divide_up(width, share)));
      }
    };

    Launch fast = shared;
    const int64_t even_width = divide_up(width, 2) * 2, step = frame_.dense_channels;
    if (planner.on_cpu() && frame_.is_yuv && left + even_width <= frame_.width) {
      bind_planes(fast, even_width);
      describe_mixing(fast.set("step", 4), false);
      if (planner.try_launch("yuv_rows", fast)) return;
    } else if (planner.on_cpu() && !frame_.is_yuv && step > 0) {
      const Plane& red = frame_.planes[0];
      const bool is_swapped = red.offset > frame_.planes[2].offset;
      const Plane bytes{red.operand, 0, red.row_stride, 1};
      for (const char* name : {"first", "second", "third"})
        fast.bind(name, bytes.view(top, left * step, height, width * step));
      describe_mixing(fast.set("step", step), is_swapped, step == 1);
      if (planner.try_launch("packed_rows", fast)) return;
    }
    bind_planes(shared, width);
    describe_mixing(shared.set("is_yuv", frame_.is_yuv), false);
    planner.launch({"pixels"}, shared);
  }

 private:
  Launch geometry(const Planner& planner, int64_t top, int64_t left) const {
    static constexpr const char* kNames[2][4] = {{"row_start", "row_length", "row_reversed", "row_taps"},
                                                 {"column_start", "column_length", "column_reversed", "column_taps"}};
    const ak_tensor& output = *call_.outputs[0];
    const int method = is_bar_ ? contract::kNearest : choice_in(call_.attributes[steps::kResize], contract::kResizes);
    Launch launch{!is_real(output.dtype) ? "u8" : output.dtype.bits == 16 ? "u8_f16" : "u8_f32"};
    launch.set("method", method).set("flip", flip_of(output.dtype));
    const int channel_axis = gives_planes(call_) ? 0 : 2;
    // Grey is three channels in one place.
    View view(steps::kOutput);
    view.dimension(3, output.shape[channel_axis] == 1 ? 0 : output.strides[channel_axis]);
    double work = 1;
    for (const int i : {1, 0}) {
      const Geometry::Axis& axis = axes_[i];
      const int64_t stride = output.strides[(channel_axis == 0 ? 1 : 0) + (is_transposed_ ? 1 - i : i)];
      view.dimension(axis.pictured, stride).offset += axis.first_output * stride;
      const int64_t area_taps = divide_up(axis.length, axis.pictured) + (axis.length % axis.pictured != 0 ? 1 : 0);
      const int64_t taps = method == contract::kArea ? area_taps : method == contract::kBilinear ? 2 : 1;
      launch.set(kNames[i][0], axis.start - (i == 0 ? top : left)).set(kNames[i][1], axis.length);
      launch.set(kNames[i][2], axis.is_reversed).set(kNames[i][3], taps);
      work *= static_cast<double>(i == 0 ? axis.pictured * taps : axis.length + 2 * axis.pictured);
    }
    launch.threads = planner.threads_for(work, 64e3);
    return launch.bind("output", view);
  }

  // Each output channel is a weighted sum of the three that the kernel has resized, plus a bias.
  void describe_mixing(Launch& launch, bool is_swapped, bool has_one = false) const {
    static constexpr const char* kNames[3][4] = {{"mix_00", "mix_01", "mix_02", "bias_0"},
                                                 {"mix_10", "mix_11", "mix_12", "bias_1"},
                                                 {"mix_20", "mix_21", "mix_22", "bias_2"}};
    const OutputChannels channels = output_channels(call_);
    for (int c = 0; c < 3; ++c) {
      const int own = channels == OutputChannels::kGrey ? 0 : c;
      std::array<float, 3> weights{0.299F, 0.587F, 0.114F};
      if (channels != OutputChannels::kGrey || has_one || is_bar_) {
        weights = {};
        weights[has_one ? 0 : channels == OutputChannels::kBgr ? 2 - c : c] = is_bar_ ? 0 : 1;
      }
      if (is_swapped) std::swap(weights[0], weights[2]);
      const float scale = finite_number(call_.attributes[steps::kScale0 + own]);
      const float start = is_bar_ ? finite_number(call_.attributes[steps::kFill]) : 0;
      for (int i = 0; i < 3; ++i) launch.set(kNames[c][i], weights[i] * scale);
      launch.set(kNames[c][3], (start - finite_number(call_.attributes[steps::kMean0 + own])) * scale);
    }
  }

  const ak_op_call& call_;
  Frame frame_;
  std::array<Geometry::Axis, 2> axes_;
  bool is_transposed_, is_bar_;
};

struct Preprocess : steps::Declaration {
  static constexpr auto reference = reference::preprocess;

  static Tensor infer(const ak_op_call& call) {
    const Geometry geometry(call, Frame(call));
    Launch unused;
    describe_yuv(call, unused);
    choice_in(call.attributes[steps::kResize], contract::kResizes);
    for (int i = steps::kMean0; i <= steps::kScale2; ++i) finite_number(call.attributes[i]);
    const float fill = finite_number(call.attributes[steps::kFill]);
    if (fill < 0 || fill > 255) reject("fill is ", fill, "; expected 0 to 255");
    const DLDataType types[] = {AK_F32, AK_F16, AK_I8, AK_U8};
    Shape shape{geometry.axes[0].outputs, geometry.axes[1].outputs};
    if (geometry.is_transposed) std::swap(shape[0], shape[1]);
    shape.insert(gives_planes(call) ? shape.begin() : shape.end(), output_channels(call) == OutputChannels::kGrey ? 1 : 3);
    return {nullptr, types[choice_of(call.attributes[steps::kTo], {"f32", "f16", "i8", "u8"})], shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Frame frame(call);
    const Geometry picture(call, frame);
    Rectangle(call, frame, picture, false).launch(planner);
    for (int i = 0; i < 2; ++i) {
      const Geometry::Axis& axis = picture.axes[i];
      const int64_t end = axis.first_output + axis.pictured;
      for (const auto& span : {std::pair<int64_t, int64_t>(0, axis.first_output), {end, axis.outputs - end}}) {
        Geometry bar = picture;
        std::tie(bar.axes[i].first_output, bar.axes[i].pictured) = span;
        Rectangle(call, frame, bar, true).launch(planner);
      }
    }
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_F32, AK_F16, AK_I8}) {
      const std::string name = type_name(type);
      const ak_attribute to = string_attribute("to", name.c_str()), mean = float_attribute("mean_1", 128);
      samples.add({Samples::dense(AK_U8, {60, 86})}, Samples::dense(type, {3, 37, 21}),
                  {string_attribute("format", "nv12"), int_attribute("height", 37), int_attribute("width", 21),
                   int_attribute("turns", 1), to, mean});
      samples.add({Samples::dense(AK_U8, {41, 70, 3})}, Samples::dense(type, {32, 32, 3}),
                  {string_attribute("resize", "area"), int_attribute("height", 32), int_attribute("width", 32),
                   int_attribute("letterbox", 1), string_attribute("axes", "hwc"), to, mean});
    }
  }
};

constexpr ak_op kPreprocess = define_op<Preprocess>(ak_preprocess_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_preprocess_op() { return &autokernel::ops::kPreprocess; }

ak_preprocess_options ak_preprocess_defaults(const char* format) {
  return {sizeof(ak_preprocess_options), format, "bt601", "video", {}, 0, "none", "bilinear", 0, 0, "rgb", {}, {1, 1, 1}, AK_AXES_CHW};
}

ak_status ak_preprocess(ak_context* context, const ak_tensor* image, const ak_tensor* chroma,
                        const ak_tensor* chroma_v, const ak_tensor* output,
                        const ak_preprocess_options* options, ak_report* report) {
  using namespace autokernel;
  return guarded([&] {
    const auto given = completed(options, "preprocess: options", AK_SIZE_THROUGH(ak_preprocess_options, format), ak_preprocess_defaults("rgb"));
    if (output == nullptr || output->rank != 3 || is_empty(*output))
      reject("preprocess: output must have three axes, and some pixels");
    const int rows = given.axes == AK_AXES_CHW ? 1 : 0;
    const std::string type = type_name(output->dtype);
    check(call_op(context, ak_preprocess_op(), {image, chroma, chroma_v}, output,
                  {string_attribute("format", given.format), string_attribute("matrix", given.matrix),
                   string_attribute("range", given.range), int_attribute("crop_top", given.crop[0]),
                   int_attribute("crop_left", given.crop[1]), int_attribute("crop_height", given.crop[2]),
                   int_attribute("crop_width", given.crop[3]), int_attribute("turns", given.turns),
                   string_attribute("flip", given.flip), int_attribute("height", output->shape[rows]),
                   int_attribute("width", output->shape[rows + 1]), string_attribute("resize", given.resize),
                   int_attribute("letterbox", given.letterbox), float_attribute("fill", given.fill),
                   string_attribute("channels", given.channels), ops::axes_attribute(given.axes),
                   string_attribute("to", type.c_str()), float_attribute("mean_0", given.mean[0]),
                   float_attribute("mean_1", given.mean[1]), float_attribute("mean_2", given.mean[2]),
                   float_attribute("scale_0", given.scale[0]), float_attribute("scale_1", given.scale[1]),
                   float_attribute("scale_2", given.scale[2])},
                  report));
  });
}
