#include "schemas/preprocess.h"

#include "src/ops/preprocess/rectangle.h"
#include "src/ops/preprocess/reference.h"
#include "src/ops/shared/image.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

namespace steps = schema::preprocess;

struct Preprocess : steps::Declaration {
  static constexpr auto reference = reference::preprocess;

  static Tensor infer(const ak_op_call& call) {
    const Geometry geometry(call, Frame(call));
    choice_of(call.attributes[steps::kMatrix], {"bt601", "bt709"});
    choice_of(call.attributes[steps::kRange], {"video", "full"});
    choice_in(call.attributes[steps::kResize], contract::kResizes);
    for (int i = steps::kMean0; i <= steps::kScale2; ++i) finite_number(call.attributes[i]);
    const float fill = finite_number(call.attributes[steps::kFill]);
    if (fill < 0 || fill > 255) reject("fill is ", fill, "; expected 0 to 255");
    const DLDataType types[] = {AK_F32, AK_F16, AK_I8, AK_U8};
    Shape shape{geometry.axes[0].outputs, geometry.axes[1].outputs};
    if (geometry.is_transposed) std::swap(shape[0], shape[1]);
    shape.insert(gives_planes(call) ? shape.begin() : shape.end(),
                 output_channels(call) == OutputChannels::kGrey ? 1 : 3);
    return {nullptr, types[choice_of(call.attributes[steps::kTo], {"f32", "f16", "i8", "u8"})],
            shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Frame frame(call);
    const Geometry picture(call, frame);
    launch_rectangle(planner, call, frame, picture, false);
    for (int i = 0; i < 2; ++i) {
      const Geometry::Axis& axis = picture.axes[i];
      const int64_t end = axis.first_output + axis.pictured;
      for (const auto& span :
           {std::pair<int64_t, int64_t>(0, axis.first_output), {end, axis.outputs - end}}) {
        Geometry bar = picture;
        std::tie(bar.axes[i].first_output, bar.axes[i].pictured) = span;
        launch_rectangle(planner, call, frame, bar, true);
      }
    }
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_F32, AK_F16, AK_I8}) {
      const std::string name = type_name(type);
      const ak_attribute to = string_attribute("to", name.c_str()),
                         mean = float_attribute("mean_1", 128);
      for (const int turns : {0, 1}) {
        for (const auto& [format, shape] :
             {std::pair("nv12", Shape{60, 86}), {"bgr", {40, 50, 3}}}) {
          samples.add({Samples::dense(AK_U8, shape)}, Samples::dense(type, {3, 37, 21}),
                      {string_attribute("format", format), int_attribute("height", 37),
                       int_attribute("width", 21), int_attribute("turns", turns), to, mean});
        }
      }
      for (const auto& [format, shape] : {std::pair("i420", Shape{60, 86}), {"rgba", {41, 70, 4}}})
        samples.add({Samples::dense(AK_U8, shape)}, Samples::dense(type, {32, 32, 3}),
                    {string_attribute("format", format), string_attribute("resize", "area"),
                     int_attribute("height", 32), int_attribute("width", 32),
                     int_attribute("letterbox", 1), string_attribute("axes", "hwc"), to, mean});
    }
  }
};

constexpr ak_op kPreprocess = define_op<Preprocess>(ak_preprocess_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_preprocess_op() { return &autokernel::ops::kPreprocess; }

ak_preprocess_options ak_preprocess_defaults(const char* format) {
  return {sizeof(ak_preprocess_options),
          format,
          "bt601",
          "video",
          {},
          0,
          "none",
          "bilinear",
          0,
          0,
          "rgb",
          {},
          {1, 1, 1},
          AK_AXES_CHW};
}

ak_status ak_preprocess(ak_context* context, const ak_tensor* image, const ak_tensor* chroma,
                        const ak_tensor* chroma_v, const ak_tensor* output,
                        const ak_preprocess_options* options, ak_report* report) {
  using namespace autokernel;
  return guarded([&] {
    const auto given =
        completed(options, "preprocess: options", AK_SIZE_THROUGH(ak_preprocess_options, format),
                  ak_preprocess_defaults("rgb"));
    if (output == nullptr || output->rank != 3 || is_empty(*output))
      reject("preprocess: output must have three axes, and some pixels");
    const int rows = given.axes == AK_AXES_CHW ? 1 : 0;
    const std::string type = type_name(output->dtype);
    check(call_op(context, ak_preprocess_op(), {image, chroma, chroma_v}, output,
                  {string_attribute("format", given.format),
                   string_attribute("matrix", given.matrix),
                   string_attribute("range", given.range),
                   int_attribute("crop_top", given.crop[0]),
                   int_attribute("crop_left", given.crop[1]),
                   int_attribute("crop_height", given.crop[2]),
                   int_attribute("crop_width", given.crop[3]),
                   int_attribute("turns", given.turns),
                   string_attribute("flip", given.flip),
                   int_attribute("height", output->shape[rows]),
                   int_attribute("width", output->shape[rows + 1]),
                   string_attribute("resize", given.resize),
                   int_attribute("letterbox", given.letterbox),
                   float_attribute("fill", given.fill),
                   string_attribute("channels", given.channels),
                   ops::axes_attribute(given.axes),
                   string_attribute("to", type.c_str()),
                   float_attribute("mean_0", given.mean[0]),
                   float_attribute("mean_1", given.mean[1]),
                   float_attribute("mean_2", given.mean[2]),
                   float_attribute("scale_0", given.scale[0]),
                   float_attribute("scale_1", given.scale[1]),
                   float_attribute("scale_2", given.scale[2])},
                  report));
  });
}
