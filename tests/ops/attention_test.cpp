#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

class Attention : public LayerTest {
 protected:
  // Axes are (batch, head, row, column). `odd_values` may stand in the mask.
  void check(const Shape& batch, int64_t queries, int64_t keys, int64_t features, int64_t results,
             const std::vector<double>& odd_values = {-HUGE_VAL, -3e38}) {
    const auto shape = [&](int64_t rows, int64_t columns, bool may_repeat = false) {
      return Shape{batch[0], may_repeat && random_.one_in(3) ? 1 : batch[1], rows, columns};
    };
    const Operand query = filled(shape(queries, features)),
                  key = filled(shape(keys, features, true));
    const Operand value = filled(shape(keys, results, true));
    std::optional<Operand> mask;
    if (!random_.one_in(3)) {
      mask = blank(AK_F32, narrowed(shape(queries, keys))).fill([&] {
        return random_.one_in(5) ? odd_values[random_.between(0, 1)] : random_.real();
      });
    }
    const float scale = random_.pick({0.125F, -1.0F, 20.0F});
    std::vector<double> weights(keys);
    check_call(
        {ak_attention_op(),
         {query, key, value, mask},
         blank(AK_F32, shape(queries, results)),
         {float_attribute("scale", scale)}},
        [&](const Index& at) {
          for (int64_t k = 0; k < keys && at[3] == 0; ++k) {
            double score = 0;
            for (int64_t f = 0; f < features; ++f)
              score +=
                  query.at({at[0], at[1], at[2], f}) * broadcast_at(key, {at[0], at[1], k, f}, 4);
            weights[k] =
                scale * score + (mask ? broadcast_at(*mask, {at[0], at[1], at[2], k}, 4) : 0);
          }
          double peak = -HUGE_VAL, total = 0, sum = 0;
          for (const double logit : weights) peak = std::fmax(peak, logit);
          for (int64_t k = 0; k < keys; ++k) {
            total += std::exp(weights[k] - peak);
            sum += std::exp(weights[k] - peak) * broadcast_at(value, {at[0], at[1], k, at[3]}, 4);
          }
          return Expected{sum / total, (static_cast<double>(keys + 128) +
                                        8 * std::fabs(scale) * static_cast<double>(features)) *
                                           kUnit};
        });
  }

  // All in f16 or bf16, as tensor cores take it. Past its length, a cache holds NaN.
  void check_in_halves() {
    layout_ = Layout::kDense;
    const bool has_tiles = GetParam().backend == AK_BACKEND_CUDA;
    for (int round = 0; round < (has_tiles ? 48 : 4) && !HasFailure(); ++round) {
      const DLDataType type = round % 2 == 0 ? AK_F16 : AK_BF16;
      const int64_t heads = random_.between(1, 2), group = random_.pick({1, 3}),
                    queries = has_tiles ? random_.pick({1, 1, 5, 70, 200}) : 3,
                    keys = random_.pick({1, 40, 129, 300}), length = random_.between(0, keys),
                    features =
                        round % 4 < 2 ? random_.pick({16, 40, 64}) : random_.pick({72, 128, 200});
      const auto dense = [&](const Shape& shape) {
        return Operand(type, shape, Layout::kDense, random_);
      };
      const bool has_length = random_.one_in(2);
      const auto cache = [&] {
        int64_t next = 0;
        return dense({2, heads, keys, features}).fill([&] {
          return next++ / features % keys >= length && has_length ? NAN : random_.real();
        });
      };
      std::optional<Operand> mask, lengths, starts;
      if (random_.one_in(3)) {
        mask = dense({2, 1, random_.one_in(2) ? queries : 1, keys}).fill([&] {
          return random_.one_in(4) ? random_.pick({-HUGE_VAL, -6e4}) : random_.real();
        });
      }
      if (has_length) lengths = listed({static_cast<double>(length)}, {}, AK_I32);
      if (random_.one_in(3)) starts = listed({-3, static_cast<double>(length)}, {2, 1}, AK_I32);
      const Shape shape{2, heads * group, queries, features};
      check_by_reference({ak_attention_op(),
                          {dense(shape).fill(random_), cache(), cache(), mask, lengths, starts},
                          dense(shape),
                          {float_attribute("scale", random_.pick({0.125, 3.0, 1e7})),
                           int_attribute("causal", random_.between(0, 1)),
                           int_attribute("window", random_.pick({0, 0, 1, 150})),
                           float_attribute("soft_cap", random_.pick({0.0, 0.0, 1.5})),
                           int_attribute("zero_empty_rows", random_.between(0, 1))}});
    }
  }

  // Each row keeps a range of keys. Some masks have a hole or a bias inside it.
  void check_masks_that_tiles_skip() {
    for (int round = 0; round < 12 && !HasFailure(); ++round) {
      const DLDataType type = round % 2 == 0 ? AK_F16 : AK_BF16;
      const int64_t queries = random_.pick({3, 70, 200}), keys = random_.pick({1024, 1101}),
                    start = random_.pick({0, 0, 333}),
                    length = random_.pick({0, 1, 400, 767, 2000}), slope = random_.pick({0, 1, 3}),
                    odd_key = random_.pick({-1, -1, 350});
      const double odd = random_.pick({-HUGE_VAL, 4.0});
      const auto dense = [&](const Shape& shape) {
        return Operand(type, shape, Layout::kDense, random_);
      };
      const Operand mask = dense({random_.between(1, 2), 1, queries, keys});
      for_each_index(mask.view, [&](const Index& at) {
        const int64_t first = start > 0 ? start + slope * at[2] : 0,
                      end = start + length + slope * at[2] - 99 * at[0];
        mask.set(at, at[3] == odd_key && at[2] == 2  ? odd
                     : at[3] >= first && at[3] < end ? 0
                                                     : -HUGE_VAL);
      });
      const Shape shape{2, 4, queries, 16}, cache{2, 1, keys, 16};
      check_by_reference({ak_attention_op(),
                          {dense(shape).fill(random_), dense(cache).fill(random_),
                           dense(cache).fill(random_), mask},
                          dense(shape),
                          {int_attribute("causal", random_.one_in(4) ? 1 : 0),
                           int_attribute("window", random_.pick({0, 0, 0, 700})),
                           int_attribute("zero_empty_rows", random_.between(0, 1))}});
    }
  }
};

TEST_P(Attention, MatchesTheReferenceForAnyShapeLayoutAndMask) {
  repeat(40, [&] {
    check({random_.between(1, 2), random_.between(1, 3)}, random_.pick({1, 5, 6, 8, 13, 25}),
          random_.pick({1, 7, 16, 33, 70}), random_.pick({1, 3, 16, 20}),
          random_.pick({1, 8, 17, 32, 35}));
  });
  check_in_halves();
  if (GetParam().backend == AK_BACKEND_CUDA) check_masks_that_tiles_skip();
  expect_every_kernel_ran(ak_attention_op());
}

TEST_P(Attention, GivesNaNOnlyToTheQueriesThatMeetOne) {
  repeat(8, [&] { check({1, 2}, 9, 3, 4, 5, {NAN, HUGE_VAL}); });
}

TEST_P(Attention, IsRightAcrossTasksAndForManyKeys) {
  check({1, 1}, 110, 90, 32, 32);
  check({1, 1}, 3, 1500, 2, 3);
}

TEST_P(Attention, TakesGroupsLengthsWindowsCapsAndHalves) {
  repeat(24, [&] {
    const int64_t heads = random_.between(1, 2), group = random_.pick({1, 3, 5}),
                  queries = random_.pick({1, 2, 7}), keys = random_.pick({3, 40, 257, 530}),
                  features = random_.pick({4, 16, 33});
    const auto any_type = [&] { return random_.one_in(2) ? AK_F32 : AK_F16; };
    const auto sometimes = [&](int64_t least) -> std::optional<Operand> {
      if (random_.one_in(2)) return {};
      return blank(AK_I32, narrowed({2, heads * group})).fill([&] {
        return static_cast<double>(random_.between(least, keys));
      });
    };
    const Shape shape{2, heads * group, queries, features};
    std::optional<Operand> mask;
    if (random_.one_in(2))
      mask = blank(any_type(), {2, 1, queries, keys}).fill([&] {
        return random_.one_in(3) ? -HUGE_VAL : random_.real();
      });
    check_by_reference(
        {ak_attention_op(),
         {filled(shape), filled({2, heads, keys, features}, any_type()),
          filled({2, heads, keys, features}, any_type()), mask, sometimes(0), sometimes(-3)},
         blank(AK_F32, shape),
         {int_attribute("causal", random_.between(0, 1)),
          int_attribute("window", random_.pick({0, 1, 20, 300})),
          float_attribute("soft_cap", random_.pick({0.0, 1.5})),
          int_attribute("zero_empty_rows", random_.between(0, 1))}});
  });
}

TEST_P(Attention, LinesTheQueriesUpWithTheEndOfTheLengthAndIgnoresTheRest) {
  const Operand zeros = listed({0, 0}, {2, 1}), keys = listed({0, 0, 0, 0, NAN}, {5, 1});
  const Operand values = listed({1, 2, 4, 8, NAN}, {5, 1}), length = listed({4}, {}, AK_I32);
  check_call({ak_attention_op(),
              {zeros, keys, values, std::nullopt, length},
              blank(AK_F32, {2, 1}),
              {int_attribute("causal", 1), int_attribute("window", 2)}},
             [](const Index& at) { return Expected{at[0] == 0 ? 3.0 : 6.0, 1e-6}; });
}

TEST_P(Attention, RefusesALengthPastTheKeys) {
  const Operand one = listed({1}, {1, 1}), length = listed({2}, {}, AK_I32),
                output = listed({7}, {1, 1});
  EXPECT_REFUSED(call(context(), ak_attention_op(),
                      {{one.view, one.view, one.view, {}, length.view}, {output.view}}),
                 AK_INVALID_ARGUMENT, "lengths");
  EXPECT_EQ(output.at({}), 7);
}

ON_EVERY_TARGET(Attention);

}  // namespace
}  // namespace autokernel::testing
