// The layers on f16 and bf16 tensors.
#include "tests/ops/window_test.h"

namespace autokernel::testing {
namespace {

class Halves : public WindowTest {
 protected:
  // The result must be that of the same numbers in f32, rounded once.
  void check_like_f32(const Call& call) {
    Arguments wide{{}, {}, call.attributes};
    std::vector<Operand> copies;
    for (const std::optional<Operand>& input : call.inputs) {
      const Operand& copy =
          copies.emplace_back(AK_F32, shape_of(input->view), Layout::kDense, random_);
      for_each_index(copy.view, [&](const Index& at) { copy.set(at, input->at(at)); });
      wide.inputs.emplace_back(copy.view);
    }
    const Operand expected(AK_F32, shape_of(call.output.view), Layout::kDense, random_);
    wide.outputs = {expected.view};
    autokernel::call(Context(ContextOptions(AK_BACKEND_CPU)), call.op, wide);
    const double unit = same_type(call.output.view.dtype, AK_F16) ? 0x1p-11 : 0x1p-8;
    check_call(call, [&](const Index& at) {
      return Expected{expected.at(at), unit * std::fabs(expected.at(at)) + 2e-5};
    });
  }
};

TEST_P(Halves, LayersSumInF32AndRoundOnce) {
  repeat(on_cpu() ? 6 : 2, [&, turn = 0]() mutable {
    const DLDataType type = ++turn % 2 == 0 ? AK_F16 : AK_BF16;
    const auto any = [&](const Shape& shape) { return filled(shape, type); };
    const Operand rows = any({3, 70});
    check_like_f32({ak_softmax_op(), {rows}, rows});
    check_like_f32({ak_layer_norm_op(), {any({3, 70}), any({70}), filled({70})}, any({3, 70})});
    check_like_f32({ak_reduce_op(), {any({2, 3000})}, any({2, 1}), {int_attribute("axes", 2)}});
    check_like_f32({ak_unary_op(), {any({5, 9})}, any({5, 9}), {function_named("gelu")}});
    const Operand column = any({5, 1});
    check_like_f32({ak_binary_op(),
                    {column.with_view(broadcast_to(column.view, {5, 9})), any({9})},
                    any({5, 9}),
                    {function_named("multiply")}});
    check_like_f32(
        {ak_pool_op(), {images({1, 5, 4, 6}, type).fill(random_)}, images({1, 5, 3, 5}, type)});
    check_like_f32({ak_conv_op(),
                    {images({1, 5, 4, 6}, type).fill(random_), any({19, 5, 2, 2}), any({19})},
                    images({1, 19, 3, 5}, type),
                    {},
                    turn % 3 == 0});
    check_like_f32(
        {ak_attention_op(), {any({2, 5, 8}), any({2, 7, 8}), any({2, 7, 4})}, any({2, 5, 4})});
  });
}

ON_EVERY_TARGET(Halves);

}  // namespace
}  // namespace autokernel::testing
