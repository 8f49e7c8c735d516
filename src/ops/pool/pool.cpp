#include "schemas/pool.h"
#include "src/ops/pool/reference.h"
#include "src/ops/shared/bytes.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/window.h"

namespace autokernel::ops {
namespace {

using namespace schema::pool;

struct Pool : schema::pool::Declaration {
  static constexpr auto reference = reference::pool;

  static Slide slide(const ak_op_call& call, int axis) {
    return {call, axis, count_of(call.attributes[kSizeY + axis], 1),
            call.attributes[kRoundUp].integer != 0};
  }

  static bool takes_maximum(const ak_op_call& call) {
    return choice_of(call.attributes[kFunction], {"max", "average"}) == 0;
  }

  static Launch scaled(const ak_op_call& call, Launch launch) {
    const DLDataType type = call.inputs[0]->dtype;
    const ByteScale from(&call.attributes[kInputScale], type),
        to(&call.attributes[kOutputScale], type);
    from.describe_input(launch, {"input_flip", "input_zero", "input_ratio"}, from.scale / to.scale);
    to.describe_output(launch);
    return launch;
  }

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[0];
    require_images("input", input, {AK_F32, AK_U8, AK_I8});
    scaled(call, {});
    takes_maximum(call);
    return {nullptr,
            input.dtype,
            {input.shape[0], input.shape[1], slide(call, 0).outputs, slide(call, 1).outputs}};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Slide down = slide(call, 0), across = slide(call, 1);
    const double work =
        static_cast<double>(element_count(*call.outputs[0])) * down.size * across.size;
    Launch launch{is_real(call.inputs[0]->dtype) ? "f32" : "u8",
                  {image_view(0, *call.inputs[0]), image_view(1, *call.outputs[0])},
                  {},
                  planner.threads_for(work, 48e3)};
    describe_window(launch, across, down);
    const int padding = call.attributes[kCountPadding].integer != 0 ? 1 : 0;
    launch.set("takes_maximum", takes_maximum(call));
    launch.set("left", -padding * across.before)
        .set("right", across.inputs + padding * across.after);
    launch.set("top", -padding * down.before).set("bottom", down.inputs + padding * down.after);
    planner.launch({"dense_channels", "channels"}, scaled(call, launch));
  }

  static void samples(Samples& samples) {
    for (const char* function : {"max", "average"}) {
      samples.add({channels_last(1, 40, 5, 6)}, channels_last(1, 40, 4, 5),
                  {string_attribute("function", function)});
      samples.add({Samples::dense(AK_F32, {2, 3, 6, 7})}, Samples::dense(AK_F32, {2, 3, 5, 6}),
                  {string_attribute("function", function)});
      samples.add({channels_last(1, 37, 7, 8)}, channels_last(1, 37, 4, 5),
                  {string_attribute("function", function), int_attribute("size_y", 3),
                   int_attribute("stride_y", 2), int_attribute("stride_x", 2),
                   int_attribute("pad_top", 1), int_attribute("pad_left", 1),
                   int_attribute("round_up", 1), int_attribute("count_padding", 1)});
      samples.add({retyped(channels_last(1, 37, 4, 5), AK_I8)},
                  retyped(channels_last(1, 37, 3, 4), AK_I8),
                  {string_attribute("function", function), float_attribute("input_scale", 0.7),
                   int_attribute("output_zero_point", -9)});
    }
  }
};

constexpr ak_op kPool = define_op<WithHalves<Pool>>(ak_pool_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_pool_op() { return &autokernel::ops::kPool; }

ak_pool_options ak_pool_defaults(int32_t height, int32_t width) {
  return {sizeof(ak_pool_options), {height, width}, {{1, 1}, {1, 1}, {}}, 0, 0};
}

ak_status ak_pool(ak_context* context, const char* function, const ak_tensor* input,
                  const ak_tensor* output, const ak_pool_options* options, ak_report* report) {
  using namespace autokernel;
  return guarded([&] {
    const auto given =
        completed(options, "pool: options", AK_SIZE_THROUGH(ak_pool_options, window));
    check(ops::call_with_window(
        context, ak_pool_op(), {input}, output, report, given.window,
        string_attribute("function", function), int_attribute("size_y", given.size[0]),
        int_attribute("size_x", given.size[1]), int_attribute("round_up", given.round_up),
        int_attribute("count_padding", given.count_padding)));
  });
}
