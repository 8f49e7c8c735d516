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

TEST_P(Halves, HaveKernelsOfTheirOwnOnCuda) {
  if (GetParam().backend != AK_BACKEND_CUDA) GTEST_SKIP() << "the other targets widen copies";
  repeat(8, [&, turn = 0]() mutable {
    const DLDataType type = ++turn % 2 == 0 ? AK_F16 : AK_BF16;
    if (turn <= 4) layout_ = Layout::kDense;
    const auto any = [&](const Shape& shape) { return filled(shape, type); };
    const int64_t rows = random_.between(1, 9), width = random_.pick({8, 70, 768, 2052});
    const Shape shape{rows, width};
    const auto check = [&](const ak_op* op, std::vector<std::optional<Operand>> inputs,
                           const Shape& result, std::vector<ak_attribute> attributes = {}) {
      check_by_reference({op, std::move(inputs), blank(type, result), std::move(attributes)});
    };
    check(ak_softmax_op(), {any(shape)}, shape);
    check(ak_layer_norm_op(), {any(shape), any({width}), any({width})}, shape);
    check(ak_rms_norm_op(), {any(shape), any({width}), any(shape)}, shape);
    check(ak_unary_op(), {any(shape)}, shape, {function_named("gelu")});
    check(ak_binary_op(), {any(shape), any({rows, 1})}, shape, {function_named("multiply")});
    check(ak_gated_op(), {any(shape), any(shape)}, shape);
    check(ak_rotary_op(), {any(shape), any({rows, width / 2}), any({rows, width / 2})}, shape);
    check(ak_elementwise_op(), {any(shape), any({width})}, shape,
          {string_attribute("program", "multiply x0 x1; subtract 0.1 #0")});
    check(ak_reduce_op(), {any(shape)}, {rows, 1}, {int_attribute("axes", 2)});
    const Operand tall = Operand(type, {2, width, 24}, Layout::kDense, random_).fill(random_);
    check_by_reference({ak_reduce_op(),
                        {tall},
                        Operand(type, {2, 1, 24}, Layout::kDense, random_),
                        {function_named("mean"), int_attribute("axes", 2)}});
    check_by_reference(
        {ak_pool_op(), {images({1, 5, 4, 6}, type).fill(random_)}, images({1, 5, 3, 5}, type)});
    check_by_reference({ak_pool_op(),
                        {images({2, 72, 19, 19}, type).fill(random_)},
                        images({2, 72, 18, 18}, type),
                        {function_named(random_.pick({"max", "average"}))}});
  });
  for (const ak_op* op :
       {ak_softmax_op(), ak_layer_norm_op(), ak_rms_norm_op(), ak_unary_op(), ak_binary_op(),
        ak_gated_op(), ak_rotary_op(), ak_elementwise_op(), ak_reduce_op(), ak_pool_op()}) {
    for (const char* types : {"f16", "bf16"}) expect_every_kernel_ran(op, types);
  }
}

TEST_P(Halves, AreConvolvedOnCudasTensorCores) {
  if (GetParam().backend != AK_BACKEND_CUDA) GTEST_SKIP() << "the other targets widen copies";
  for (int turn = 0; turn < 40 && !HasFailure(); ++turn) {
    const DLDataType type = turn % 2 == 0 ? AK_F16 : AK_BF16;
    const bool is_depthwise = turn % 4 < 2;
    const int64_t channels =
                      is_depthwise ? random_.pick({5, 8, 136}) : random_.pick({3, 8, 24, 72}),
                  filters = is_depthwise ? channels : random_.pick({8, 72, 136}),
                  size = random_.pick({3, 3, 5}), stride = random_.between(1, 2),
                  pad = random_.between(0, 2), side = random_.between(5, 15);
    const int64_t outputs = (side + pad - size) / stride + 1;
    layout_ = Layout::kDense;
    const Shape shape{2, filters, outputs, outputs};
    std::optional<Operand> residual;
    if (random_.one_in(3)) residual = images(shape, type).fill(random_);
    check_by_reference({ak_conv_op(),
                        {images({2, channels, side, side}, type).fill(random_),
                         filled({filters, is_depthwise ? 1 : channels, size, size}, type),
                         Operand(type, {filters}, Layout::kDense, random_).fill(random_), residual},
                        images(shape, type),
                        {int_attribute("groups", is_depthwise ? channels : 1),
                         int_attribute("stride_x", stride), int_attribute("stride_y", stride),
                         int_attribute("pad_left", pad), int_attribute("pad_bottom", pad),
                         string_attribute("activation", random_.pick({"none", "clamp", "silu",
                                                                      "gelu", "hard_swish"}))},
                        !random_.one_in(4)});
  }
  for (const char* types : {"f16", "bf16"}) expect_every_kernel_ran(ak_conv_op(), types);
}

TEST_P(Halves, MeetBlocksOfWeights) {
  const bool has_tiles = GetParam().backend == AK_BACKEND_CUDA;
  for (int turn = 0; turn < (has_tiles ? 32 : on_cpu() ? 16 : 4) && !HasFailure(); ++turn) {
    const DLDataType type = turn % 2 == 0 ? AK_F16 : AK_BF16;
    const int64_t bits = turn % 4 < 2 ? 4 : 8, size = random_.pick({16, 32, 32, 128}),
                  blocks = random_.pick({1, 3, has_tiles ? 19 : 2}),
                  depth = blocks * size - random_.pick({0, 8}),
                  rows = random_.pick({1, 5, has_tiles ? 131 : 2}),
                  columns = random_.pick({7, 64, 135});
    const auto dense = [&](DLDataType own, const Shape& shape) {
      return Operand(own, shape, Layout::kDense, random_).fill(random_);
    };
    std::optional<Operand> zero_points, residual;
    if (random_.one_in(2))
      zero_points = filled({columns, bits == 4 ? (blocks + 1) / 2 : blocks}, AK_U8);
    if (random_.one_in(2)) residual = filled({rows, columns}, type);
    check_by_reference(
        {ak_block_matmul_op(),
         {dense(type, {rows, depth}), dense(AK_U8, {columns, blocks, size * bits / 8}),
          filled({columns, blocks}, type), zero_points, filled({columns}, type), residual},
         blank(type, {rows, columns}),
         {int_attribute("bits", bits),
          int_attribute("allow_int8", on_cpu() && random_.one_in(2) ? 1 : 0),
          string_attribute("activation", random_.pick({"none", "silu"}))},
         random_.one_in(2)});
  }
  if (!has_tiles) return;
  for (const char* types : {"f16", "bf16"}) expect_every_kernel_ran(ak_block_matmul_op(), types);
}

ON_EVERY_TARGET(Halves);

}  // namespace
}  // namespace autokernel::testing
