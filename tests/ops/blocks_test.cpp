// Block-quantised weights.
#include "tests/ops/layer_test.h"
#include "tests/ops/same_bits.h"

namespace autokernel::testing {
namespace {

struct BlockMatrix {
  double at(int64_t row, int64_t k) const {
    const auto field = [this](const Operand& bytes, Index place, int last, int64_t which) {
      place[last] = which * bits / 8;
      return (static_cast<int>(bytes.at(place)) >> (which * bits % 8)) & ((1 << bits) - 1);
    };
    const int64_t block = k / size;
    const bool has_byte_each =
        zeros && zeros->view.shape[1] != (scales.view.shape[1] * bits + 7) / 8;
    const double zero = !zeros          ? 1 << (bits - 1)
                        : has_byte_each ? zeros->at({row, block})
                                        : field(*zeros, {row}, 1, block);
    return (field(weights, {row, block}, 2, k % size) - zero) * scales.at({row, block});
  }

  int bits;
  int64_t size;
  Operand weights, scales;
  std::optional<Operand> zeros;
};

class Blocks : public LayerTest {
 protected:
  BlockMatrix any_matrix(int64_t rows, int64_t depth) {
    const int bits = random_.pick({4, 8});
    const int64_t size = random_.pick({16, 32, 32, 64, 256}), count = (depth + size - 1) / size;
    BlockMatrix matrix{bits,
                       size,
                       filled({rows, count, size * bits / 8}, AK_U8),
                       filled({rows, count}, random_.pick({AK_F32, AK_F16, AK_BF16})),
                       {}};
    if (random_.one_in(2))
      matrix.zeros = filled({rows, random_.one_in(2) ? count : (count * bits + 7) / 8}, AK_U8);
    return matrix;
  }

  void check_matmul(Shape shape, int64_t columns, int64_t depth) {
    const BlockMatrix matrix = any_matrix(columns, depth);
    const int last = static_cast<int>(shape.size());
    shape.push_back(depth);
    // Whole numbers up to 127, with that one in each block, lose nothing in int8.
    const bool allows_int8 = random_.one_in(2), is_lossless = allows_int8 && random_.one_in(2);
    const Operand input = filled(shape);
    for_each_index(input.view, [&](const Index& at) {
      if (is_lossless)
        input.set(at, at[last] % 16 == 0 ? random_.pick({-127.0, 127.0})
                                         : std::round(127 * random_.real()));
    });
    shape.back() = columns;
    const Operand output = blank(AK_F32, shape);
    std::optional<Operand> bias, residual;
    if (random_.one_in(2)) bias = filled({columns});
    if (random_.one_in(3)) residual = (random_.one_in(2) ? output : filled(shape)).fill(random_);
    const std::string activation = random_.pick({"none", "none", "gelu", "gelu_tanh", "silu"});
    check_call(
        {ak_block_matmul_op(),
         {input, matrix.weights, matrix.scales, matrix.zeros, bias, residual},
         output,
         {int_attribute("bits", matrix.bits), int_attribute("allow_int8", allows_int8 ? 1 : 0),
          string_attribute("activation", activation.c_str())},
         random_.one_in(2)},
        [&](const Index& at) {
          double sum = (bias ? bias->at({at[last]}) : 0) + (residual ? residual->at(at) : 0),
                 size = 2, weights = 0;
          Index place = at;
          for (place[last] = 0; place[last] < depth; ++place[last]) {
            const double weight = matrix.at(at[last], place[last]), term = input.at(place) * weight;
            sum += term, size += std::fabs(term), weights += std::fabs(weight);
          }
          const double rounding = allows_int8 && !is_lossless ? weights / 253 : 0;
          return activated(activation,
                           {sum, static_cast<double>(depth + 8) * kUnit * size + rounding}, 0);
        });
  }
};

TEST_P(Blocks, MatmulMatchesTheReferenceForAnyFormShapeAndLayout) {
  repeat(on_cpu() ? 50 : 15, [&] {
    if (random_.one_in(2)) layout_ = Layout::kDense;
    check_matmul(random_.pick<Shape>({{}, {1}, {2}, {5}, {7}, {13}, {2, 3}}),
                 random_.pick({1, 16, 19, 40, 70}), random_.pick({1, 16, 45, 96, 130}));
  });
  expect_every_kernel_ran(ak_block_matmul_op(), "f32");
}

TEST_P(Blocks, MatmulIsRightAcrossSeveralTasks) {
  repeat(2, [&] {
    check_matmul({210}, 17, 100);
    check_matmul({random_.pick({1, 8})}, 270, 700);
  });
}

TEST_P(Blocks, ARowInInt8HasTheSameBitsAloneAndAmongOthers) {
  NEEDS_KERNELS(ak_block_matmul_op(), AK_F32);
  if (!has_fma()) GTEST_SKIP() << "it has no int8 kernels";
  repeat(6, [&] {
    const BlockMatrix matrix = any_matrix(40, 512);
    const int64_t rows = random_.pick({7, 301});
    const bool has_tiles = rows > 7 && GetParam().level == AK_CPU_AMX;
    const Operand input = filled({rows, 512}), together = blank(AK_F32, {rows, 40}),
                  alone = blank(AK_F32, {1, 40});
    const auto multiply = [&](const Tensor& rows, const Operand& result) {
      const std::optional<Tensor> zeros =
          matrix.zeros ? std::optional(matrix.zeros->view) : std::nullopt;
      return std::string(block_matmul(context(), rows, matrix.weights.view, matrix.scales.view,
                                      zeros, {}, {}, result.view, matrix.bits, 1)
                             .variant);
    };
    EXPECT_EQ(multiply(input.view, together),
              concat(has_tiles ? "int8_tiles" : "int8_rows", matrix.bits));
    EXPECT_EQ(multiply(input.view.sliced(0, rows - 1, 1), alone), concat("int8_row", matrix.bits));
    for (int64_t column = 0; column < 40; ++column)
      ASSERT_EQ(alone.at({0, column}), together.at({rows - 1, column}));
  });
}

// Every processor must reach one number, as for a decoder of GGUF weights.
TEST_P(Blocks, Int8GivesTheSameBitsOnEveryProcessor) {
  NEEDS_KERNELS(ak_block_matmul_op(), AK_F32);
  if (!has_fma()) GTEST_SKIP() << "it has no int8 kernels";
  FixedOperands fixed;
  const Operand input = fixed({13, 128}), bias = fixed({40}), residual = fixed({13, 40}),
                scales = fixed({40, 4}), zeros = fixed({40, 4}, AK_U8);
  Checksum checksum;
  for (const int bits : {4, 8}) {
    const Operand weights = fixed({40, 4, int64_t{4} * bits}, AK_U8);
    for (const int64_t rows : {1, 13}) {
      std::vector<float> output(rows * 40);
      block_matmul(context(), input.view.sliced(0, 0, rows), weights.view, scales.view,
                   bits == 8 ? std::optional(zeros.view) : std::nullopt, bias.view,
                   residual.view.sliced(0, 0, rows), Tensor(output.data(), {rows, 40}), bits, 1);
      checksum.add(output);
    }
  }
  EXPECT_EQ(checksum.value, 11969603884723707318U);
}

TEST_P(Blocks, GatherMatchesTheReference) {
  repeat(15, [&] {
    const int64_t rows = random_.between(1, 9), columns = random_.pick({5, 32, 100});
    const BlockMatrix matrix = any_matrix(rows, columns);
    std::optional<Operand> indices;
    if (!random_.one_in(4)) {
      indices = blank(random_.pick({AK_I32, AK_I64}), random_.pick<Shape>({{}, {4}, {2, 1, 3}}))
                    .fill([&] { return static_cast<double>(random_.between(-rows, rows - 1)); });
    }
    Shape shape = indices ? shape_of(indices->view) : Shape{rows};
    shape.push_back(columns);
    check_call({ak_block_gather_op(),
                {matrix.weights, matrix.scales, matrix.zeros, indices},
                blank(AK_F32, shape),
                {int_attribute("bits", matrix.bits), int_attribute("columns", columns)}},
               [&](const Index& at) {
                 const double value = matrix.at(
                     indices ? (static_cast<int64_t>(indices->at(at)) + rows) % rows : at[0],
                     at[shape.size() - 1]);
                 return Expected{value, kUnit * std::fabs(value) + kTiny};
               });
  });
  expect_every_kernel_ran(ak_block_gather_op());
}

ON_QUANTIZED_TARGETS(Blocks, true);

TEST(BlockInput, IsRefusedByNameIfItIsMalformed) {
  const auto dense = Samples::dense;
  const auto matmul = [&](size_t place, const Tensor& operand, int bits = 4) {
    Arguments arguments{{dense(AK_F32, {64}), dense(AK_U8, {5, 2, 16}), dense(AK_F32, {5, 2}), {}},
                        {},
                        {int_attribute("bits", bits)}};
    arguments.inputs[place] = operand;
    infer(ak_block_matmul_op(), arguments);
  };
  EXPECT_REFUSED(matmul(0, dense(AK_F32, {32})), AK_INVALID_ARGUMENT, "last of 2 blocks of 32");
  EXPECT_REFUSED(matmul(0, dense(AK_F32, {64}), 3), AK_INVALID_ARGUMENT, "bits is 3");
  EXPECT_REFUSED(matmul(1, dense(AK_U8, {5, 2, 12})), AK_INVALID_ARGUMENT, "the block size is 24");
  EXPECT_REFUSED(matmul(2, dense(AK_F32, {10})), AK_INVALID_ARGUMENT,
                 "scales has shape (10); expected (5, 2)");
  EXPECT_REFUSED(matmul(3, dense(AK_U8, {5, 3})), AK_INVALID_ARGUMENT,
                 "zero_points has shape (5, 3)");
}

}  // namespace
}  // namespace autokernel::testing
