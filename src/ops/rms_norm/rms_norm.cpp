#include "schemas/rms_norm.h"
#include "src/ops/rms_norm/reference.h"
#include "src/ops/shared/halves.h"

namespace autokernel::ops {
namespace {

using namespace schema::rms_norm;

struct RmsNorm : Declaration {
  static constexpr auto reference = reference::rms_norm;

  // The input stands in for what is absent.
  static std::vector<Stream> sources(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[kInput];
    require_type("input", input, {AK_F32});
    if (input.rank == 0) reject("input has shape (); expected at least one axis");
    std::vector<Stream> streams;
    for (const int32_t wanted : {kInput, kScale, kResidual}) {
      const int32_t place = call.inputs[wanted] != nullptr ? wanted : kInput;
      streams.emplace_back(place,
                           addend_for(inputs[place].name, *call.inputs[place], shape_of(input)));
    }
    return streams;
  }

  static Tensor infer(const ak_op_call& call) {
    number_of(call.attributes[kEpsilon]);
    return {nullptr, AK_F32, shape_of(sources(call)[0].tensor)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    std::vector<Stream> streams = sources(call);
    streams.emplace_back(kOutput, *call.outputs[0]);
    Launch launch{"f32"};
    launch.set("has_scale", call.inputs[kScale] != nullptr)
        .set("has_residual", call.inputs[kResidual] != nullptr)
        .set("epsilon", number_of(call.attributes[kEpsilon]));
    launch_along(planner, launch, streams, call.inputs[kInput]->rank - 1);
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    samples.add({dense({5, 301}), dense({301}), dense({5, 301})}, dense({5, 301}));
    samples.add({dense({2, 19, 7}).transposed(1, 2)}, dense({2, 7, 19}));
    for (const DLDataType type : {AK_F16, AK_BF16})
      samples.add({Samples::dense(type, {5, 304}), dense({304})}, Samples::dense(type, {5, 304}));
  }
};

constexpr ak_op kRmsNorm = define_op<WithWideInputs<RmsNorm, 1U << kScale>>(ak_rms_norm_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_rms_norm_op() { return &autokernel::ops::kRmsNorm; }
