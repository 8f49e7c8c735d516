#include "schemas/gguf_unpack.h"
#include "src/ops/shared/gguf.h"
#include "src/ops/shared/reference_gguf.h"

namespace autokernel::ops {
namespace {

struct GgufUnpack : schema::gguf_unpack::Declaration {
  static bool decodes(const ak_op_call& call) {
    return choice_of(call.attributes[1], {"u8", "f32"}) == 1;
  }

  static Tensor infer(const ak_op_call& call) {
    const GgufWeights weights(call, 0);
    if (decodes(call)) return {nullptr, AK_F32, {weights.columns, weights.depth()}};
    return {nullptr, AK_U8, shape_of(weights.tensor)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const GgufWeights weights(call, 0);
    const ak_tensor& output = *call.outputs[0];
    Launch launch{
        "u8", {}, {}, planner.threads_for(static_cast<double>(element_count(output)), 16e3)};
    weights.read(planner, launch);
    View whole(1);
    for (int axis = output.rank - 1; axis >= 0; --axis)
      whole.dimension(output.shape[axis], output.strides[axis]);
    planner.launch({decodes(call) ? "numbers" : "bytes"},
                   launch.bind("output", whole)
                       .set("block_bytes", weights.encoding.bytes)
                       .set("first_word_byte", weights.encoding.first_word_byte())
                       .set("first_half_byte", weights.encoding.first_half_byte));
  }

  static void reference(const ak_op_call& call, double* values, double* bounds) {
    if (decodes(call)) {
      for (const reference::GgufWeight& weight : reference::gguf_weights(call, *call.inputs[0]))
        *values++ = weight.value, *bounds++ = 4 * reference::kRoundoff * weight.size;
      return;
    }
    for_each_index(*call.inputs[0],
                   [&](const Index& at) { *values++ = read_element(*call.inputs[0], at); });
  }

  static void samples(Samples& samples) {
    for (const contract::Encoding& each : contract::kEncodings) {
      const Tensor weights = Samples::dense(AK_U8, {19, 2, each.bytes});
      samples.add({weights}, weights, {string_attribute("encoding", each.name)});
      samples.add({weights}, Samples::dense(AK_F32, {19, int64_t{2} * each.weights}),
                  {string_attribute("encoding", each.name), string_attribute("to", "f32")});
    }
  }
};

constexpr ak_op kGgufUnpack = define_op<GgufUnpack>(ak_gguf_unpack_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_gguf_unpack_op() { return &autokernel::ops::kGgufUnpack; }
