#include "schemas/batch_norm.h"
#include "src/ops/batch_norm/reference.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

struct BatchNorm : schema::batch_norm::Declaration {
  static constexpr auto reference = reference::batch_norm;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[0];
    require_type("input", input, {AK_F32});
    if (input.rank < 2)
      reject("input has shape ", shape_text(input), "; expected (batch, channel, ...)");
    for (int i = 1; i < 5; ++i) {
      require_type(inputs[i].name, *call.inputs[i], {AK_F32});
      if (shape_of(*call.inputs[i]) != Shape{input.shape[1]}) {
        reject(inputs[i].name, " has shape ", shape_text(*call.inputs[i]), "; expected (",
               input.shape[1], ")");
      }
    }
    number_of(call.attributes[0]);
    return {nullptr, AK_F32, shape_of(input)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    std::vector<Stream> streams{{0, *call.inputs[0]}};
    for (int i = 1; i < 5; ++i) {
      Tensor vector = *call.inputs[i];
      vector.rank = call.inputs[0]->rank - 1;
      std::fill(vector.shape + 1, vector.shape + vector.rank, 1);
      streams.emplace_back(i, vector);
    }
    streams.emplace_back(5, *call.outputs[0]);
    launch_pointwise(planner, Launch{"f32"}.set("epsilon", number_of(call.attributes[0])), streams);
  }

  static void samples(Samples& samples) {
    const Tensor vector = Samples::dense(AK_F32, {20});
    const Tensor planar = Samples::dense(AK_F32, {2, 20, 36});
    // With this epsilon, any random variance has a root.
    for (const Tensor& image : {planar, Samples::dense(AK_F32, {2, 36, 20}).transposed(1, 2)})
      samples.add({image, vector, vector, vector, vector}, image, {float_attribute("epsilon", 2)});
  }
};

constexpr ak_op kBatchNorm = define_op<WithHalves<BatchNorm>>(ak_batch_norm_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_batch_norm_op() { return &autokernel::ops::kBatchNorm; }
