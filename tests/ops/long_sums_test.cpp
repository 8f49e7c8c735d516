// Every op that sums, on terms that are all alike: each addition then rounds the same way, which is
// the worst case for a running sum. A plain one is 6e-4 off after 70,000 terms.
#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

constexpr double kTenth = 0.1F;
constexpr int64_t kLongSide = 265, kManyTerms = kLongSide * kLongSide;

class LongSums : public LayerTest {
 protected:
  Operand dense(const Shape& shape, DLDataType type = AK_F32) {
    return {type, shape, Layout::kDense, random_};
  }

  Operand all(double value, const Shape& shape, DLDataType type = AK_F32) {
    return dense(shape, type).fill([=] { return value; });
  }

  // (batch, channel, height, width)
  Operand image(double value, const Shape& shape, bool channels_last) {
    if (!channels_last) return all(value, shape);
    const Operand stored = all(value, {shape[0], shape[2], shape[3], shape[1]});
    return stored.with_view(stored.view.transposed(1, 3).transposed(2, 3));
  }

  void expect_all(const Call& call, double value, double share = 2e-5) {
    check_call(call, [=](const Index&) { return Expected{value, share * value}; });
  }

  // A product's tiles sum some thousands of terms between carries.
  void expect_product(const Call& call, double value) { expect_all(call, value, 1e-4); }
};

TEST_P(LongSums, StayAccurateInAMeanOfAnyLayout) {
  for (const bool channels_last : {true, false}) {
    for (const int64_t channels : {1, 3, 17}) {
      const Operand x = image(kTenth, {1, channels, kLongSide, kLongSide}, channels_last);
      for (const Tensor& view : {x.view, x.view.sliced(3, 1, kLongSide - 1)}) {
        expect_all({ak_reduce_op(),
                    {x.with_view(view)},
                    dense({1, channels, 1, 1}),
                    {function_named("mean"), int_attribute("axes", 0b1100)}},
                   kTenth);
      }
    }
  }
}

TEST_P(LongSums, KeepAnInfinityOrANaNThatComesEarly) {
  const std::array<double, 3> odd{HUGE_VAL, -HUGE_VAL, NAN};
  const Operand x = all(1, {9000, 3});
  for (int64_t i = 0; i < 3; ++i) x.set({i, i}, odd[i]);
  const auto same = [&](const Index& at) { return Expected{odd[at[1]]}; };
  check_call(
      {ak_reduce_op(), {x}, dense({1, 3}), {function_named("sum"), int_attribute("axes", 1)}},
      same);
  check_call(Product{all(1, {9, 9000}), x, dense({9, 3})}.call(), same);
}

TEST_P(LongSums, StayAccurateInSoftmaxAndLayerNorm) {
  for (const bool is_strided : {false, true}) {
    Operand x = all(-2, {kManyTerms, 2});
    x = is_strided ? x.with_view(x.view.transposed(0, 1)) : all(-2, {2, kManyTerms});
    for (const int64_t row : {0, 1}) x.set({row, 0}, 0);
    const double total = 1 + (kManyTerms - 1) * std::exp(-2);
    check_call({ak_softmax_op(), {x}, dense({2, kManyTerms}), {int_attribute("axis", 1)}},
               [&](const Index& at) { return Expected{std::exp(x.at(at)) / total, 2e-5 / total}; });

    const Operand wave = x.with_view(x.view.sliced(1, 0, kManyTerms - 1));
    for_each_index(wave.view, [&](const Index& at) { wave.set(at, at[1] % 2 == 0 ? 0.9 : 0.3); });
    check_call({ak_layer_norm_op(),
                {wave, all(1, {1}), std::nullopt},
                dense({2, kManyTerms - 1}),
                {float_attribute("epsilon", 0)}},
               [](const Index& at) { return Expected{at[1] % 2 == 0 ? 1.0 : -1.0, 4e-5}; });
  }
}

TEST_P(LongSums, StayAccurateInAProductOfAnyShape) {
  for (const auto& [m, n] : {std::pair(1, 1), {1, 8}, {9, 20}}) {
    Product product{all(kTenth, {m, kManyTerms}), all(1, {kManyTerms, n}), dense({m, n})};
    for (const bool packed : {false, true}) {
      product.packed = packed;
      expect_product(product.call(), kTenth * kManyTerms);
    }
  }
}

TEST_P(LongSums, StayAccurateInAWindowThatCoversAnImage) {
  for (const bool channels_last : {true, false}) {
    const Operand x = image(kTenth, {1, 4, kLongSide, kLongSide}, channels_last);
    const Operand y = image(0, {1, 4, 1, 1}, channels_last);
    expect_all({ak_pool_op(),
                {x},
                y,
                {function_named("average"), int_attribute("size_y", kLongSide),
                 int_attribute("size_x", kLongSide)}},
               kTenth);
    for (const int64_t groups : {1, 4}) {
      const Operand ones = image(1, {4, 4 / groups, kLongSide, kLongSide}, channels_last);
      expect_product({ak_conv_op(),
                      {x, ones, std::nullopt, std::nullopt},
                      y,
                      {int_attribute("groups", groups)},
                      channels_last},
                     kTenth * kManyTerms * 4 / static_cast<double>(groups));
    }
    const Operand places = all(-1, {1, kLongSide}, AK_I32), weights = all(1, {1, kLongSide});
    expect_all({ak_resample_op(), {x, places, weights, places, weights}, y}, kTenth * kManyTerms);
  }
}

TEST_P(LongSums, StayAccurateInAttentionOverManyKeys) {
  const int64_t count = on_cpu() ? kManyTerms : 40000;
  const Operand keys = all(-2, {count, 1});
  keys.set({0, 0}, 0);
  expect_all({ak_attention_op(),
              {all(1, {2, 1}), keys, all(kTenth, {count, 2}), std::nullopt},
              dense({2, 2}),
              {float_attribute("scale", 1)}},
             kTenth, 1e-4);
}

ON_EVERY_TARGET(LongSums);

}  // namespace
}  // namespace autokernel::testing
