#include "schemas/strided_copy.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/loops.h"
#include "src/ops/strided_copy/reference.h"

namespace autokernel::ops {
namespace {

struct StridedCopy : schema::strided_copy::Declaration {
  static constexpr auto reference = reference::strided_copy;

  static Tensor infer(const ak_op_call& call) {
    bits_name("input", *call.inputs[0]);
    return {nullptr, call.inputs[0]->dtype, shape_of(*call.inputs[0])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor& input = *call.inputs[0];
    for (int word = 0; word < words_in(input.dtype); ++word) {
      launch_pointwise(planner, {bits_name("input", input), {}, {}},
                       {{0, input, word}, {1, *call.outputs[0], word}});
    }
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_U8, AK_F16, AK_F32, AK_I64}) {
      for (const Tensor& layout : elementwise_samples())
        samples.add({retyped(layout, type)}, Samples::dense(type, shape_of(layout)));
    }
  }
};

constexpr ak_op kStridedCopy = define_op<StridedCopy>(ak_strided_copy_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_strided_copy_op() { return &autokernel::ops::kStridedCopy; }
