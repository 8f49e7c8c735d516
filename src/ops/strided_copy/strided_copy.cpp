#include "schemas/strided_copy.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/loops.h"
#include "src/ops/strided_copy/reference.h"

namespace autokernel::ops {
namespace {

// False unless a kernel has taken it as a transpose.
bool launch_transposes(const ak_tensor& input, const ak_tensor& output, Planner& planner) {
  if (!planner.on_cpu() || input.dtype.bits != 32) return false;
  std::vector<Axis> axes = merged_axes({&input, &output}, input.rank);
  const auto dense =
      std::find_if(axes.begin(), axes.end(), [](const Axis& axis) { return axis.strides[0] == 1; });
  if (dense == axes.end() || dense == axes.begin() || axes.size() > contract::kPointwiseRank)
    return false;
  std::rotate(axes.begin() + 1, dense, dense + 1);
  axes.resize(contract::kPointwiseRank);
  return planner.try_launch("transposing", {"i32",
                                            {view_of(0, axes, {}, 0), view_of(1, axes, {}, 1)},
                                            {},
                                            planner.threads_for(points_in(axes), 24e3)});
}

struct StridedCopy : schema::strided_copy::Declaration {
  static constexpr auto reference = reference::strided_copy;

  static Tensor infer(const ak_op_call& call) {
    bits_name("input", *call.inputs[0]);
    return {nullptr, call.inputs[0]->dtype, shape_of(*call.inputs[0])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor& input = *call.inputs[0];
    if (launch_transposes(input, *call.outputs[0], planner)) return;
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
