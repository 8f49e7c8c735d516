#include "schemas/layer_norm.h"
#include "src/ops/layer_norm/reference.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

struct LayerNorm : schema::layer_norm::Declaration {
  static constexpr auto reference = reference::layer_norm;

  // The scale stands in for a bias that is absent.
  static std::vector<Stream> sources(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[0];
    require_type("input", input, {AK_F32});
    if (input.rank == 0) reject("input has shape (); expected at least one axis");
    const int32_t bias = call.inputs[2] != nullptr ? 2 : 1;
    return {{0, input},
            {1, addend_for("scale", *call.inputs[1], shape_of(input))},
            {bias, addend_for("bias", *call.inputs[bias], shape_of(input))}};
  }

  static Tensor infer(const ak_op_call& call) {
    number_of(call.attributes[0]);
    return {nullptr, AK_F32, shape_of(sources(call)[0].tensor)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    std::vector<Stream> streams = sources(call);
    streams.emplace_back(3, *call.outputs[0]);
    Launch launch{"f32"};
    launch.set("has_bias", call.inputs[2] != nullptr).set("epsilon", number_of(call.attributes[0]));
    launch_along(planner, launch, streams, call.inputs[0]->rank - 1);
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    samples.add({dense({5, 301}), dense({301}), dense({301})}, dense({5, 301}));
    samples.add({dense({2, 19, 7}).transposed(1, 2), dense({7, 1})}, dense({2, 7, 19}));
  }
};

constexpr ak_op kLayerNorm = define_op<WithHalves<LayerNorm>>(ak_layer_norm_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_layer_norm_op() { return &autokernel::ops::kLayerNorm; }
