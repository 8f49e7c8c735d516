#include "schemas/scan.h"

#include "src/ops/scan/reference.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

struct Scan : schema::scan::Declaration {
  static constexpr auto reference = reference::scan;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[0];
    axis_of(call.attributes[1], input);
    if (is_real(input.dtype)) {
      require_type("input", input, {AK_F32});
      choice_of(call.attributes[0], {"sum", "product"});
    } else {
      require_wide_integers("input", input);
      choice_in(call.attributes[0], contract::kScans);
    }
    return {nullptr, input.dtype, shape_of(input)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor &input = *call.inputs[0], &output = *call.outputs[0];
    const int function = choice_in(call.attributes[0], contract::kScans);
    const int axis = axis_of(call.attributes[1], input), high = words_in(input.dtype) - 1;
    if (is_real(input.dtype)) {
      return launch_along(planner, {"f32"}, {{0, input}, {1, output}}, axis,
                          function == 0 ? "sums" : "products");
    }
    Launch launch{"i32"};
    if (function == 0 && !planner.on_cpu()) {
      launch_along(planner, launch.set("writes_high", 0),
                   {{0, input}, {0, input}, {0, input}, {1, output}}, axis, "word_sums");
      if (high == 0) return;
      return launch_along(planner, launch.set("writes_high", 1),
                          {{0, input}, {0, input, 1}, {1, output}, {1, output, 1}}, axis,
                          "word_sums");
    }
    launch.set("input_is_wide", high).set("input_is_signed", input.dtype.code == kDLInt);
    for (int word = 0; word <= high; ++word) {
      launch_along(planner, launch.set("function", function).set("writes_high", word),
                   {{0, input}, {0, input, high}, {1, output, word}}, axis, "words");
    }
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_F32, AK_I32, AK_I64}) {
      const Tensor tensor = Samples::dense(type, {2, 9, 37});
      for (int i = 0; i < (is_real(type) ? 2 : 4); ++i) {
        for (const int axis : {1, 2}) {
          samples.add(
              {tensor}, tensor,
              {string_attribute("function", contract::kScans[i]), int_attribute("axis", axis)});
        }
      }
    }
  }
};

constexpr ak_op kScan = define_op<Scan>(ak_scan_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_scan_op() { return &autokernel::ops::kScan; }
