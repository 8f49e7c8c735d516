// The layers on f16 and bf16 tensors.
#include "tests/ops/window_test.h"

namespace autokernel::testing {
namespace {

class Halves : public WindowTest {
 protected:
  // Those that have kernels of their own.
  std::vector<DLDataType> native_types() const {
    if (GetParam().backend == AK_BACKEND_CUDA) return {AK_F16, AK_BF16};
    return on_cpu() ? std::vector<DLDataType>{} : std::vector{AK_F16};
  }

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

TEST_P(Halves, HaveKernelsOfTheirOwnOnGpus) {
  const std::vector<DLDataType> types = native_types();
  if (types.empty()) GTEST_SKIP() << "a CPU widens copies";
  const bool on_cuda = GetParam().backend == AK_BACKEND_CUDA;
  repeat(on_cuda ? 8 : 1, [&, turn = 0]() mutable {
    const DLDataType type = types[++turn % types.size()];
    if (turn <= 4) layout_ = Layout::kDense;
    const auto any = [&](const Shape& shape) { return filled(shape, type); };
    const int64_t rows = random_.between(1, 9),
                  width = turn <= 2 ? 72 : random_.pick({8, 70, 768, 2052});
    const Shape shape{rows, width};
    const auto check = [&](const ak_op* op, std::vector<std::optional<Operand>> inputs,
                           const Shape& result, std::vector<ak_attribute> attributes = {}) {
      check_by_reference({op, std::move(inputs), blank(type, result), std::move(attributes)});
    };
    check(ak_softmax_op(), {any(shape)}, shape);
    check(ak_layer_norm_op(), {any(shape), any({width}), any({width})}, shape);
    check(ak_rms_norm_op(), {any(shape), any({width}), any(shape)}, shape);
    check(ak_rms_norm_op(), {any(shape), filled({width})}, shape);
    check(ak_unary_op(), {any(shape)}, shape, {function_named("gelu")});
    check(ak_binary_op(), {any(shape), any({rows, 1})}, shape, {function_named("multiply")});
    check(ak_gated_op(), {any(shape), any(shape)}, shape);
    check(ak_rotary_op(), {any(shape), any({rows, width / 2}), any({rows, width / 2})}, shape);
    check(ak_rotary_op(), {any(shape), filled({width / 2}), filled({width / 2})}, shape);
    const auto taps = [&] {
      return blank(AK_I32, {3, 2}).fill([&] { return random_.between(0, 3); });
    };
    check(ak_resample_op(), {any({1, 5, 4, 4}), taps(), filled({3, 2}), taps(), filled({3, 2})},
          {1, 5, 3, 3});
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
        ak_gated_op(), ak_rotary_op(), ak_resample_op(), ak_reduce_op(), ak_pool_op()}) {
    for (const DLDataType type : types) expect_every_kernel_ran(op, type_name(type));
  }
}

TEST_P(Halves, MixWithF32InAnyProgram) {
  const bool on_cuda = GetParam().backend == AK_BACKEND_CUDA;
  // Bounds are loose beside a jump, so only inputs are compared.
  const std::vector<std::string> starts{"multiply x0 x1; add #0 x2", "multiply x1 x0; add x2 #0",
                                        "less x0 x1; where #0 x2 0.5", "not b0; where #0 -1 x1",
                                        "subtract 1 x0; multiply x1 x1"};
  for (int turn = 0; turn < (on_cuda ? 150 : 8) && !HasFailure(); ++turn) {
    const DLDataType type = std::array{AK_F16, AK_BF16, AK_F32}[turn % 3],
                     to = random_.one_in(4) ? AK_F32 : type;
    const int64_t width = random_.pick({8, 40, 1032, 7});
    const auto any = [&](DLDataType own) {
      const Shape shape =
          random_.pick({Shape{3, 5, width}, Shape{3, 5, width}, Shape{width}, Shape{3, 1, 1}});
      return Operand(own, shape, Layout::kDense, random_);
    };
    std::vector<std::optional<Operand>> inputs(9);
    inputs[0] = Operand(type, {3, 5, width}, Layout::kDense, random_).fill(random_);
    for (const int i : {1, 2, 3}) inputs[i] = any(random_.one_in(3) ? AK_F32 : type).fill(random_);
    inputs[8] = any(AK_BOOL).fill([&] { return random_.between(0, 1); });
    std::string program = starts[turn % starts.size()];
    for (int64_t step = 2, end = step + random_.pick({0, 1, 1, 3, 12}); step < end; ++step) {
      const std::string last = concat(" #", step - 1);
      const std::string other =
          random_.pick({concat(" #", random_.between(0, step - 1)),
                        concat(" x", random_.between(0, 3)), std::string(" 0.25")});
      program +=
          "; " + random_.pick({"add" + other + last, "subtract" + other + last,
                               "multiply" + last + other, "maximum" + last + other, "tanh" + last,
                               "gelu" + last, "copy" + other, "swish" + last + " 1",
                               "clamp" + last + " 0 inf", "clamp" + last + " -0.5 0.5",
                               "hard_sigmoid" + last + " 0.2 0.5", "where b0" + other + last});
    }
    const std::string name = type_name(to);
    check_by_reference(
        {ak_elementwise_op(),
         inputs,
         Operand(to, {3, 5, width}, Layout::kDense, random_),
         {string_attribute("program", program.c_str()), string_attribute("to", name.c_str())}});
  }
  if (!on_cuda) return;
  for (const char* types : {"f16", "bf16"}) expect_every_kernel_ran(ak_elementwise_op(), types);
  expect_every_kernel_ran(ak_elementwise_op(), "f32", "accumulator");
}

TEST_P(Halves, ComeOfAProgramThatReadsOnlyBools) {
  const Operand flags = listed({1, 0, 0, 1}, {4}, AK_BOOL);
  std::vector<std::optional<Operand>> inputs(9);
  inputs[8] = flags;
  check_call({ak_elementwise_op(),
              inputs,
              blank(AK_F16, {4}),
              {string_attribute("program", "where b0 0 -inf"), string_attribute("to", "f16")}},
             [&](const Index& at) { return Expected{flags.at(at) != 0 ? 0 : -HUGE_VAL}; });
}

TEST_P(Halves, AreConvolvedAsTheyAreOnGpus) {
  const std::vector<DLDataType> types = native_types();
  if (types.empty()) GTEST_SKIP() << "a CPU widens copies";
  const bool on_cuda = GetParam().backend == AK_BACKEND_CUDA;
  for (int turn = 0; turn < (on_cuda ? 60 : 6) && !HasFailure(); ++turn) {
    const DLDataType type = types[turn % types.size()];
    const bool is_depthwise = turn % 6 < 2, is_grouped = turn % 6 >= 4;
    const int64_t groups = is_depthwise ? random_.pick({5, 8, 136})
                           : is_grouped ? random_.pick({2, 3, 35})
                                        : 1,
                  channels = groups * (is_depthwise ? 1
                                       : is_grouped ? random_.pick({4, 8})
                                                    : random_.pick({3, 8, 24, on_cuda ? 72 : 8})),
                  filters = groups * (is_depthwise      ? 1
                                      : is_grouped      ? random_.pick({4, 8})
                                      : turn % 18 >= 12 ? random_.pick({3, 35})
                                                        : random_.pick({8, 72, on_cuda ? 136 : 8})),
                  size = random_.pick({3, 3, 5}), stride = random_.between(1, 2),
                  pad = random_.between(0, 2), side = random_.between(5, 15);
    const int64_t outputs = (side + pad - size) / stride + 1;
    layout_ = Layout::kDense;
    const Shape shape{2, filters, outputs, outputs};
    std::optional<Operand> residual;
    if (random_.one_in(3)) residual = images(shape, type).fill(random_);
    check_by_reference({ak_conv_op(),
                        {images({2, channels, side, side}, type).fill(random_),
                         filled({filters, channels / groups, size, size}, type),
                         Operand(type, {filters}, Layout::kDense, random_).fill(random_), residual},
                        images(shape, type),
                        {int_attribute("groups", groups), int_attribute("stride_x", stride),
                         int_attribute("stride_y", stride), int_attribute("pad_left", pad),
                         int_attribute("pad_bottom", pad),
                         string_attribute("activation", random_.pick({"none", "clamp", "silu",
                                                                      "gelu", "hard_swish"}))},
                        !random_.one_in(4)});
  }
  for (const DLDataType type : types) expect_every_kernel_ran(ak_conv_op(), type_name(type));
}

TEST_P(Halves, AreConvolvedInAnyWindowsOnCuda) {
  if (GetParam().backend != AK_BACKEND_CUDA) GTEST_SKIP() << "only CUDA has tensor cores";
  for (int turn = 0; turn < 40 && !HasFailure(); ++turn) {
    const DLDataType type = turn % 2 == 0 ? AK_F16 : AK_BF16;
    const int64_t channels = random_.pick({8, 64, 136}), filters = random_.pick({8, 72});
    Shape input{random_.between(1, 3), channels}, weights{filters, channels},
        output{input[0], filters};
    std::vector<ak_attribute> attributes;
    for (const auto& names : {std::array{"stride_y", "dilation_y", "pad_top", "pad_bottom"},
                              std::array{"stride_x", "dilation_x", "pad_left", "pad_right"}}) {
      // The last of each is at or past what Hopper's copy engine takes.
      const bool is_far = random_.one_in(6) && input.size() == 2 + turn % 4 / 2U;
      const int64_t size = random_.between(1, 3),
                    stride = is_far ? random_.pick({7, 8, 9}) : random_.between(1, 3),
                    dilation = is_far ? random_.pick({1, 127, 128}) : random_.between(1, 2),
                    before = is_far ? random_.pick({128, 129}) : random_.between(0, 3),
                    after = is_far ? random_.pick({127, 140}) : random_.between(0, 3);
      const int64_t span = (size - 1) * dilation + 1,
                    side = std::max(span - before - after, random_.between(1, 12));
      input.push_back(side), weights.push_back(size);
      output.push_back((side + before + after - span) / stride + 1);
      for (size_t i = 0; i < names.size(); ++i)
        attributes.push_back(
            int_attribute(names[i], std::array{stride, dilation, before, after}[i]));
    }
    layout_ = Layout::kDense;
    // A part of a wider image has pixels that are no single run.
    const Operand wider = images({output[0], filters, output[2], output[3] + turn % 3}, type);
    check_by_reference({ak_conv_op(),
                        {images(input, type).fill(random_), images(weights, type).fill(random_)},
                        wider.with_view(wider.view.sliced(3, 0, output[3])),
                        attributes});
  }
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
  for (const DLDataType type : native_types()) {
    if (!has_tiles || context().device().capability >= (same_type(type, AK_F16) ? 75 : 80))
      expect_every_kernel_ran(ak_block_matmul_op(), type_name(type));
  }
}

ON_EVERY_TARGET(Halves);

}  // namespace
}  // namespace autokernel::testing
