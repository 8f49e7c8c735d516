// The reduction family.
#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

class Reductions : public LayerTest {
 protected:
  // The elements that differ from `at` only along the axes in `mask`.
  static std::vector<double> elements_along(const Operand& x, const Index& at, int64_t mask) {
    Index extents{};
    for (int axis = 0; axis < x.view.rank; ++axis)
      extents[axis] = ((mask >> axis) & 1) != 0 ? x.view.shape[axis] : 1;
    std::vector<double> values;
    for_each_index(extents.data(), x.view.rank, [&](Index place) {
      for (int axis = 0; axis < x.view.rank; ++axis)
        place[axis] += ((mask >> axis) & 1) != 0 ? 0 : at[axis];
      values.push_back(x.at(place));
    });
    return values;
  }

  static double largest(const std::vector<double>& values) {
    double result = -HUGE_VAL;
    for (const double value : values)
      result = std::isunordered(result, value) ? NAN : std::fmax(result, value);
    return result;
  }

  void check_reduce(const Operand& x, const std::string& name, int64_t mask) {
    Shape shape = shape_of(x.view);
    for (int axis = 0; axis < x.view.rank; ++axis)
      shape[axis] = ((mask >> axis) & 1) != 0 ? 1 : shape[axis];
    check_call({ak_reduce_op(),
                {x},
                blank(AK_F32, shape),
                {function_named(name.c_str()), int_attribute("axes", mask)}},
               [&](const Index& at) {
                 const std::vector<double> values = elements_along(x, at, mask);
                 if (name == "max") return Expected{largest(values), kTiny};
                 double sum = 0, size = 0;
                 for (const double value : values) {
                   sum += value;
                   size += std::fabs(value);
                 }
                 const auto count = static_cast<double>(values.size());
                 const double divisor = name == "mean" ? count : 1;
                 return Expected{sum / divisor, (count + 8) * kUnit * size / divisor + kTiny};
               });
  }

  void check_softmax(const Operand& x, const Operand& y, int64_t axis) {
    check_call({ak_softmax_op(), {x}, y, {int_attribute("axis", axis)}}, [&](const Index& at) {
      const std::vector<double> row = elements_along(x, at, 1 << axis);
      const double peak = largest(row);
      double total = 0;
      for (const double value : row) total += std::exp(value - peak);
      const double share = std::exp(x.at(at) - peak) / total;
      return Expected{share, (static_cast<double>(row.size()) + 128) * kUnit * share + kTiny};
    });
  }

  Shape shape_with_an_axis() {
    const Shape shape = any_shape(random_);
    return shape.empty() ? Shape{random_.between(1, 200)} : shape;
  }
};

TEST_P(Reductions, ReduceMatchesTheReferenceForAnyShapeStridesAndAxes) {
  repeat(120, [&] {
    const Operand x = filled(any_shape(random_));
    check_reduce(x, random_.pick({"sum", "mean", "max"}),
                 random_.between(0, (1 << x.view.rank) - 1));
  });
  expect_every_kernel_ran(ak_reduce_op(), "f32");
}

TEST_P(Reductions, ReduceIsRightOnBothSidesOfEachVectorGroupBlockAndTask) {
  for (const int64_t length : {15, 16, 17, 63, 64, 65, 511, 513, 4097}) {
    const Operand x = filled({19, length});
    check_reduce(x, "sum", 1);
    check_reduce(x, "max", 2);
  }
}

TEST_P(Reductions, ReduceTakesNothingInfinitiesAndNaN) {
  for (const char* name : {"sum", "mean", "max"}) {
    check_reduce(blank(AK_F32, {3, 0, 2}), name, 2);
    const Operand x = filled({4, 70});
    x.set({0, 3}, NAN);
    x.set({1, 69}, NAN);
    x.set({2, 40}, HUGE_VAL);
    x.set({3, 0}, -HUGE_VAL);
    for (const int64_t mask : {1, 2}) check_reduce(x, name, mask);
  }
}

TEST_P(Reductions, SoftmaxMatchesTheReferenceAlongAnyAxis) {
  repeat(50, [&] {
    const Shape shape = shape_with_an_axis();
    const double offset = random_.pick({0, 10000}), spread = random_.pick({1, 40});
    const Operand x = blank(AK_F32, shape).fill([&] { return offset + spread * random_.real(); });
    check_softmax(x, random_.one_in(3) ? x : blank(AK_F32, shape),
                  random_.between(0, x.view.rank - 1));
  });
  expect_every_kernel_ran(ak_softmax_op(), "f32");
}

TEST_P(Reductions, SoftmaxGivesMaskedElementsNothingAndKeepsNaNToItsRow) {
  const Operand x = filled({4, 21});
  for (int64_t i = 0; i < 21; ++i) {
    if (i > 2) x.set({0, i}, i % 2 == 0 ? -HUGE_VAL : -3e38);
    x.set({1, i}, -HUGE_VAL);
  }
  x.set({2, 20}, NAN);
  check_softmax(x, blank(AK_F32, {4, 21}), 1);
}

TEST_P(Reductions, LayerNormMatchesTheReferenceEvenFarFromZero) {
  repeat(50, [&] {
    const Shape shape = shape_with_an_axis();
    const auto rank = static_cast<int>(shape.size());
    const double offset = random_.pick({0, 100});
    const Operand x = blank(AK_F32, shape).fill([&] { return offset + random_.real(); });
    const Operand scale = filled(narrowed(shape));
    const std::optional<Operand> bias =
        random_.one_in(3) ? std::nullopt : std::optional(filled({shape.back()}));
    check_call({ak_layer_norm_op(),
                {x, scale, bias},
                random_.one_in(3) ? x : blank(AK_F32, shape),
                {float_attribute("epsilon", 0x1p-10)}},
               [&](const Index& at) {
                 const std::vector<double> row = elements_along(x, at, 1 << (rank - 1));
                 const auto count = static_cast<double>(row.size());
                 double mean = 0, variance = 0x1p-10;
                 for (const double value : row) mean += value / count;
                 for (const double value : row) variance += std::pow(value - mean, 2) / count;
                 const double gain = broadcast_at(scale, at, rank) / std::sqrt(variance);
                 return Expected{
                     (x.at(at) - mean) * gain + (bias ? broadcast_at(*bias, at, rank) : 0),
                     (count + 32) * kUnit * ((offset + 3) * std::fabs(gain) + 1)};
               });
  });
  expect_every_kernel_ran(ak_layer_norm_op(), "f32");
}

TEST_P(Reductions, FewLongOnesMatchTheReference) {
  for (const char* function : {"sum", "mean", "max", "min"}) {
    const DLDataType type = random_.pick({AK_F32, AK_F32, AK_F16});
    repeat(1, [&] {
      for (const auto& [from, to, axes] : {std::tuple{Shape{40009}, Shape{1}, 1},
                                           {{3, 20011}, {3, 1}, 2},
                                           {{17003, 5}, {1, 5}, 1},
                                           {{131, 2, 129}, {1, 2, 1}, 5}})
        check_by_reference({ak_reduce_op(),
                            {filled(from, type)},
                            blank(type, to),
                            {function_named(function), int_attribute("axes", axes)}});
    });
  }
}

ON_EVERY_TARGET(Reductions);

}  // namespace
}  // namespace autokernel::testing
