// The layers' typed functions: what they pass on, and what they refuse.
#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Layers : public ::testing::Test {
 protected:
  Tensor in(const Shape& shape, DLDataType type = AK_F32) const {
    return {counting_.data(), type, shape};
  }
  Tensor out(const Shape& shape, DLDataType type = AK_F32) const {
    return {result_.data(), type, shape};
  }
  std::vector<float> first(int count) const { return {result_.begin(), result_.begin() + count}; }

  const Context cpu_{ContextOptions(AK_BACKEND_CPU)};
  const std::array<float, 12> counting_{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  std::array<float, 12> result_{};
};

TEST_F(Layers, TypedFunctionsPassOnEachArgument) {
  unary(cpu_, "clamp", in({4}), out({4}), 2, 3);
  EXPECT_THAT(first(4), ElementsAre(2, 2, 3, 3));
  binary(cpu_, "subtract", in({3}), in({}), out({3}));
  EXPECT_THAT(first(3), ElementsAre(0, 1, 2));
  std::array<bool, 2> flags{};
  compare(cpu_, "greater", in({2}), in({}), Tensor(flags.data(), {2}));
  where(cpu_, Tensor(flags.data(), {2}), in({4}).sliced(0, 2, 2), in({2}), out({2}));
  EXPECT_THAT(first(2), ElementsAre(1, 4));
  std::array<int64_t, 2> indices{};
  cast(cpu_, in({2}), Tensor(indices.data(), {2}));
  gather(cpu_, in({2, 3}), Tensor(indices.data(), {2}), out({2, 2}), 1);
  EXPECT_THAT(first(4), ElementsAre(2, 3, 5, 6));
  strided_copy(cpu_, in({2, 2}).transposed(0, 1), out({2, 2}));
  EXPECT_THAT(first(4), ElementsAre(1, 3, 2, 4));
  reduce(cpu_, "mean", in({2, 3}), out({2, 1}));
  EXPECT_THAT(first(2), ElementsAre(2, 5));
  softmax(cpu_, in({1, 2}), out({1, 2}), 0);
  EXPECT_THAT(first(2), Each(1));
  layer_norm(cpu_, in({2}), in({2}), in({}), out({2}), 0.75);
  EXPECT_THAT(first(2), ElementsAre(0.5, 2));
  const auto just = [&](int64_t value) { return in({12}).sliced(0, value - 1, 1); };
  batch_norm(cpu_, in({2, 1}), just(6), just(10), just(2), just(3), out({2, 1}), 1);
  EXPECT_THAT(first(2), ElementsAre(7, 10));

  const Tensor bias = just(10);
  ConvOptions sliding;
  sliding.window = {{2, 1}, {1, 2}, {0, 1, 0, 0}};
  sliding.bias = &bias;
  conv(cpu_, in({1, 1, 3, 3}), in({1, 1, 1, 2}), out({1, 1, 2, 2}), sliding);
  EXPECT_THAT(first(4), ElementsAre(14, 17, 26, 35));
  PoolOptions pooling(1, 2);
  pooling.window = {{1, 2}, {1, 1}, {0, 0, 1, 0}};
  pooling.round_up = pooling.count_padding = 1;
  pool(cpu_, "average", in({1, 1, 1, 3}), out({1, 1, 1, 2}), pooling);
  EXPECT_THAT(first(2), ElementsAre(1.5, 3));
}

TEST_F(Layers, BadInputIsNamedAndTheOutputIsLeftAlone) {
  constexpr ak_status kBad = AK_INVALID_ARGUMENT;
  EXPECT_REFUSED(unary(cpu_, "cosine", in({4}), out({4})), kBad, "function is \"cosine\"");
  EXPECT_REFUSED(unary(cpu_, nullptr, in({4}), out({4})), kBad, "function is null");
  EXPECT_REFUSED(unary(cpu_, "clamp", in({4}), out({4}), NAN), kBad, "p is NaN");
  EXPECT_REFUSED(binary(cpu_, "power", in({4}), in({3}), out({4})), kBad, "y has shape (3)");
  EXPECT_REFUSED(compare(cpu_, "less", in({4}), in({4}), out({4})), kBad, "expected bool8");
  EXPECT_REFUSED(where(cpu_, in({4}), in({4}), in({4}), out({4})), kBad, "condition has type f32");
  EXPECT_REFUSED(cast(cpu_, in({4}, AK_U8), out({4}, AK_I32)), kBad, "cannot cast u8 to i32");
  EXPECT_REFUSED(strided_copy(cpu_, out({2, 2}).transposed(0, 1), out({2, 2})), kBad, "overlaps");
  EXPECT_REFUSED(gather(cpu_, in({0}), in({2}, AK_I32), out({2})), kBad, "no index is valid");
  EXPECT_REFUSED(gather(cpu_, in({4}), in({2}, AK_I32), out({2}), 1), kBad, "axis is 1");
  EXPECT_REFUSED(reduce(cpu_, "sum", in({2, 3}), out({2})), kBad, "output has shape (2)");
  EXPECT_REFUSED(softmax(cpu_, in({}), out({})), kBad, "axis is -1");
  EXPECT_REFUSED(layer_norm(cpu_, in({4}), in({3}), {}, out({4})), kBad, "scale has shape (3)");
  EXPECT_REFUSED(batch_norm(cpu_, in({2, 2}), in({2}), in({2}), in({3}), in({2}), out({2, 2})),
                 kBad, "mean has shape (3)");
  const Tensor image = in({1, 2, 2, 2}), pixel = out({1, 1, 1, 1});
  EXPECT_REFUSED(group_norm(cpu_, image, in({2}), in({2}), out({1, 2, 2, 2}), 3), kBad,
                 "groups is 3; expected a divisor");
  EXPECT_REFUSED(group_norm(cpu_, image, in({2}), in({1}), out({1, 2, 2, 2})), kBad,
                 "bias has shape (1)");
  EXPECT_REFUSED(group_norm(cpu_, in({1, 2}), in({2}), in({2}), out({1, 2})), kBad,
                 "input has shape (1, 2)");
  EXPECT_REFUSED(conv(cpu_, image, in({1, 3, 2, 2}), pixel), kBad, "expected 3 channels");
  EXPECT_REFUSED(conv(cpu_, image, in({1, 2, 3, 1}), pixel), kBad, "the window spans 3 rows");
  ConvOptions sliding;
  sliding.window.strides[1] = 0;
  EXPECT_REFUSED(conv(cpu_, image, in({1, 2, 2, 2}), pixel, sliding), kBad, "stride_x is 0");
  sliding.window = {{1 << 29, 1 << 29}, {1, 1}, {1 << 28, 1 << 28, 0, 0}};
  EXPECT_REFUSED(conv(cpu_, image, in({1, 2, 2, 2}), pixel, sliding), AK_TOO_LARGE,
                 "with its padding");
  const PackedWeights packed(cpu_, ak_conv_op(), in({2, 1, 2, 2}), {int_attribute("groups", 2)});
  EXPECT_REFUSED(conv(cpu_, in({1, 1, 2, 2}), packed.tensor(), out({1, 2, 1, 1})), kBad,
                 "groups = 1");
  const std::vector<float> taps(size_t{16} * 32 * 9);
  const PackedWeights transformed(cpu_, ak_conv_op(), Tensor(taps.data(), {16, 32, 3, 3}),
                                  {int_attribute("allow_winograd", 1)});
  EXPECT_REFUSED(conv(cpu_, in({1, 32, 3, 3}), transformed.tensor(), out({1, 16, 1, 1})), kBad,
                 "packed for allow_winograd = 1");
  EXPECT_REFUSED(attention(cpu_, in({2}), in({2, 2}), in({2, 2}), {}, out({2}), 1), kBad,
                 "query has shape (2)");
  EXPECT_REFUSED(attention(cpu_, in({2, 2}), in({0, 2}), in({0, 2}), {}, out({2, 2}), 1), kBad,
                 "key has shape (0, 2)");
  EXPECT_REFUSED(attention(cpu_, in({2, 2}), in({2, 2}), in({1, 2}), {}, out({2, 2}), 1), kBad,
                 "expected 2 rows");
  EXPECT_REFUSED(attention(cpu_, in({2, 2}), in({2, 2}), in({2, 2}), in({3}), out({2, 2}), 1), kBad,
                 "mask has shape (3)");
  EXPECT_REFUSED(pool(cpu_, "max", in({2, 2}), pixel, PoolOptions(2, 2)), kBad, "expected 4 axes");
  EXPECT_REFUSED(resize(cpu_, image, out({1, 2, 1, 1}), "sinc"), kBad, "mode is \"sinc\"");
  EXPECT_REFUSED(ResizeTable(ak_resize_defaults(2, INT64_MAX)), AK_TOO_LARGE, "limit");
  EXPECT_REFUSED(strided_copy(cpu_, in({1500000000}, AK_I64), out({1})), AK_TOO_LARGE, "limit");
  EXPECT_THAT(result_, Each(0));
}

}  // namespace
}  // namespace autokernel::testing
