#include "schemas/gguf_unpack.h"
#include "src/ops/shared/gguf.h"

namespace autokernel::ops {
namespace {

struct GgufUnpack : schema::gguf_unpack::Declaration {
  static Tensor infer(const ak_op_call& call) {
    const GgufWeights weights(call, 0);
    return {nullptr, AK_U8, shape_of(weights.tensor)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const GgufWeights weights(call, 0);
    const ak_tensor& output = *call.outputs[0];
    Launch launch{
        "u8", {}, {}, planner.threads_for(static_cast<double>(element_count(output)), 16e3)};
    weights.read(planner, launch);
    View bytes(1);
    for (const int axis : {2, 1, 0}) bytes.dimension(output.shape[axis], output.strides[axis]);
    planner.launch({"bytes"}, launch.bind("output", bytes)
                                  .set("first_word_byte", weights.encoding.first_word_byte())
                                  .set("first_half_byte", weights.encoding.first_half_byte));
  }

  static void reference(const ak_op_call& call, double* values, double* /*bounds*/) {
    for_each_index(*call.inputs[0],
                   [&](const Index& at) { *values++ = read_element(*call.inputs[0], at); });
  }

  static void samples(Samples& samples) {
    for (const contract::Encoding& each : contract::kEncodings) {
      const Tensor weights = Samples::dense(AK_U8, {19, 2, each.bytes});
      samples.add({weights}, weights, {string_attribute("encoding", each.name)});
    }
  }
};

constexpr ak_op kGgufUnpack = define_op<GgufUnpack>(ak_gguf_unpack_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_gguf_unpack_op() { return &autokernel::ops::kGgufUnpack; }
