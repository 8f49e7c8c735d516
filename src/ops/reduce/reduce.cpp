#include "schemas/reduce.h"
#include "src/ops/reduce/pass.h"
#include "src/ops/reduce/reference.h"
#include "src/ops/shared/halves.h"

namespace autokernel::ops {
namespace {

using namespace reduce;

constexpr std::array kFunctions{"sum", "mean", "max", "min"};

struct Reduce : schema::reduce::Declaration {
  static constexpr auto reference = reference::reduce;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[0];
    require_type("input", input, {AK_F32});
    choice_in(call.attributes[0], kFunctions);
    const int64_t axes = call.attributes[1].integer;
    if (axes < -1 || axes >= (1 << input.rank)) {
      reject("axes is ", axes, "; expected -1, or a bit for some of the axes of shape ",
             shape_text(input));
    }
    Shape shape = shape_of(input);
    for (int axis = 0; axis < input.rank; ++axis) {
      if (((axes >> axis) & 1) != 0) shape[axis] = 1;
    }
    return {nullptr, AK_F32, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor& result = *call.outputs[0];
    const auto function = static_cast<Function>(choice_in(call.attributes[0], kFunctions));
    // An empty input is never read, and the output stands in for it.
    const bool reads = !is_empty(*call.inputs[0]);
    Tensor kept = reads ? *call.inputs[0] : result, reduced = kept;
    for (int axis = 0; axis < result.rank; ++axis)
      (result.shape[axis] == 1 ? kept : reduced).shape[axis] = 1;
    const auto count = static_cast<float>(reads ? element_count(reduced) : 0);
    const Pass whole{function,
                     merged_axes({&kept, &result}, result.rank),
                     merged_axes({&reduced}, result.rank),
                     {reads ? 0 : 1},
                     {1},
                     function == kMean ? count : 1.0F,
                     reads,
                     result.dtype.bits == 16};
    const int64_t parts = planner.on_cpu() ? 1 : whole.parts_for(planner.parallelism());
    parts > 1 ? whole.launch_in_parts(planner, parts) : whole.launch(planner);
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    for (const char* each : kFunctions) {
      const ak_attribute function = string_attribute("function", each);
      samples.add({dense({5, 301})}, dense({5, 1}), {function, int_attribute("axes", 2)});
      samples.add({dense({2, 9, 70})}, dense({2, 1, 70}), {function, int_attribute("axes", 2)});
      samples.add({dense({3, 2, 3, 2, 17})}, dense({1, 2, 1, 2, 1}),
                  {function, int_attribute("axes", 21)});
      samples.add({dense({3, 0})}, dense({3, 1}), {function, int_attribute("axes", 2)});
    }
    samples.add({dense({2, 20011})}, dense({2, 1}), {int_attribute("axes", 2)});
    for (const DLDataType type : {AK_F16, AK_BF16})
      samples.add({Samples::dense(type, {2, 9, 70})}, Samples::dense(type, {2, 1, 70}),
                  {int_attribute("axes", 2)});
  }
};

constexpr ak_op kReduce = define_op<WithHalves<Reduce, 0, true>>(ak_reduce_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_reduce_op() { return &autokernel::ops::kReduce; }

ak_status ak_reduce(ak_context* context, const char* function, const ak_tensor* input,
                    const ak_tensor* output, ak_report* report) {
  using namespace autokernel;
  int64_t axes = 0;
  for (int axis = 0; input != nullptr && output != nullptr &&
                     axis < std::min({input->rank, output->rank, AK_MAX_RANK});
       ++axis) {
    if (output->shape[axis] == 1) axes |= 1 << axis;
  }
  return call_op(context, ak_reduce_op(), {input}, output,
                 {string_attribute("function", function), int_attribute("axes", axes)}, report);
}
