// The elementwise family, and the ops that only move elements.
#include <cfloat>
#include <map>

#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

using Pointwise = LayerTest;

constexpr double kP = -0.25, kQ = 0.5;

std::vector<double> awkward_floats() {
  std::vector<double> values{NAN};
  for (const float value : {0.0F,     1e-30F, 1e-4F,  0.249F,      0.251F, 0.5F,    0.99999F, 1.0F,
                            1.00001F, 2.0F,   2.5F,   3.0F,        4.7F,   9.5F,    21.0F,    87.0F,
                            88.7F,    89.0F,  105.0F, 16777215.0F, 1e20F,  FLT_MAX, HUGE_VALF}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

Expected near(double exact, double units, double beside = 0) {
  if (std::fabs(exact) > FLT_MAX) exact *= HUGE_VAL;
  return {exact, units * kUnit * (std::fabs(exact) + std::fabs(beside)) + kTiny};
}

double limited(double x, double low, double high) { return x < low ? low : x > high ? high : x; }

std::map<std::string, Expected (*)(double)> unary_functions() {
  return {{"clamp", [](double x) { return near(limited(x, kP, kQ), 0); }},
          {"leaky_relu", [](double x) { return near(x < 0 ? kP * x : x, 0); }},
          {"hard_sigmoid", [](double x) { return near(limited(kP * x + kQ, 0, 1), 4, 1.5); }},
          {"hard_swish", [](double x) { return near(x * limited(x + 3, 0, 6) / 6, 4, x); }},
          {"sqrt", [](double x) { return near(std::sqrt(x), 8); }},
          {"exp", [](double x) { return near(std::exp(x), 8); }},
          {"erf", [](double x) { return near(std::erf(x), 16); }},
          {"tanh", [](double x) { return near(std::tanh(x), 32); }},
          {"sigmoid", [](double x) { return near(1 / (1 + std::exp(-x)), 16); }},
          {"swish", [](double x) { return near(x / (1 + std::exp(-kP * x)), 16, x); }},
          {"gelu", [](double x) { return near(x * std::erfc(-x * M_SQRT1_2) / 2, 16, x); }},
          {"gelu_tanh", [](double x) {
             return near(x * (1 + std::tanh(std::sqrt(M_2_PI) * x * (1 + 0.044715 * x * x))) / 2,
                         16, x);
           }}};
}

std::map<std::string, Expected (*)(double, double)> binary_functions() {
  return {
      {"multiply", [](double x, double y) { return near(x * y, 1); }},
      {"subtract", [](double x, double y) { return near(x - y, 1); }},
      {"divide", [](double x, double y) { return near(x / y, 8); }},
      {"maximum",
       [](double x, double y) { return near(std::isunordered(x, y) ? NAN : std::fmax(x, y), 0); }},
      {"minimum",
       [](double x, double y) { return near(std::isunordered(x, y) ? NAN : std::fmin(x, y), 0); }},
      {"power", [](double x, double y) {
         const double exact = std::pow(x, y);
         return near(exact, 16 + 8 * std::fmin(std::fabs(std::log2(std::fabs(exact))), 200));
       }}};
}

Call unary_call(const std::string& name, const Operand& x, const Operand& y) {
  return {ak_unary_op(),
          {x},
          y,
          {function_named(name.c_str()), float_attribute("p", kP), float_attribute("q", kQ)}};
}

TEST_P(Pointwise, UnaryMatchesTheReferenceForAnyShapeAndStrides) {
  for (const auto& entry : unary_functions()) {
    repeat(8, [&] {
      const Shape shape = any_shape(random_);
      const double scale = random_.pick({0.3, 3.0, 80.0});
      const Operand x = blank(AK_F32, shape).fill([&] { return scale * random_.real(); });
      check_call(unary_call(entry.first, x, random_.one_in(3) ? x : blank(AK_F32, shape)),
                 [&](const Index& at) { return entry.second(x.at(at)); });
    });
  }
  expect_every_kernel_ran(ak_unary_op(), "f32");
}

TEST_P(Pointwise, BinaryMatchesTheReferenceForAnyShapeStridesAndBroadcast) {
  for (const auto& entry : binary_functions()) {
    repeat(16, [&] {
      const Shape shape = any_shape(random_);
      Operand x = blank(AK_F32, shape).fill([&] { return 4 * random_.real() + 3; });
      Operand y = blank(AK_F32, narrowed(shape)).fill([&] { return 6 * random_.real(); });
      const Operand z = random_.one_in(3) ? x : blank(AK_F32, shape);
      if (random_.one_in(2)) std::swap(x, y);
      check_call(
          {ak_binary_op(), {x, y}, z, {function_named(entry.first.c_str())}}, [&](const Index& at) {
            return entry.second(broadcast_at(x, at, z.view.rank), broadcast_at(y, at, z.view.rank));
          });
    });
  }
  expect_every_kernel_ran(ak_binary_op(), "f32");
}

TEST_P(Pointwise, FunctionsTakeInfinitiesNaNAndTheEndsOfTheirRanges) {
  const std::vector<double> values = awkward_floats();
  const auto count = static_cast<int64_t>(values.size());
  const Operand row = listed(values, {count}), column = listed(values, {count, 1});
  for (const auto& entry : unary_functions()) {
    check_call(unary_call(entry.first, row, listed(values, {count})),
               [&](const Index& at) { return entry.second(row.at(at)); });
  }
  for (const auto& entry : binary_functions()) {
    check_call({ak_binary_op(),
                {column, row},
                Operand(AK_F32, {count, count}, Layout::kAlignedRows, random_),
                {function_named(entry.first.c_str())}},
               [&](const Index& at) { return entry.second(values[at[0]], values[at[1]]); });
  }
}

TEST_P(Pointwise, PowersOfTwoAreExact) {
  const Operand bases = listed({0.25, 2, 16, -2}, {4, 1}),
                exponents = listed({-3, 1, 2, 7, 30}, {5});
  check_call({ak_binary_op(), {bases, exponents}, blank(AK_F32, {4, 5}), {function_named("power")}},
             [&](const Index& at) {
               return Expected{std::pow(bases.at({at[0]}), exponents.at({at[1]}))};
             });
}

TEST_P(Pointwise, WholePowersAreExactWhereF32HoldsThem) {
  std::vector<double> bases, exponents;
  for (int base = -300; base <= 300; ++base) {
    for (int exponent = 0; exponent < 16 && std::pow(std::abs(base), exponent) <= 0x1p24;
         ++exponent) {
      bases.insert(bases.end(), {base * 1.0, base / 8.0, base * base * 1.0});
      exponents.insert(exponents.end(), {exponent * 1.0, exponent * 1.0, 0.5});
    }
  }
  const Shape shape{static_cast<int64_t>(bases.size())};
  check_call({ak_binary_op(),
              {listed(bases, shape), listed(exponents, shape)},
              blank(AK_F32, shape),
              {function_named("power")}},
             [&](const Index& at) { return Expected{std::pow(bases[at[0]], exponents[at[0]])}; });
}

TEST_P(Pointwise, CompareIsExactAndFalseForNaN) {
  const std::map<std::string, std::function<bool(double, double)>> relations{
      {"equal", std::equal_to()},
      {"less", std::less()},
      {"less_equal", std::less_equal()},
      {"greater", std::greater()},
      {"greater_equal", std::greater_equal()}};
  for (const auto& entry : relations) {
    repeat(10, [&] {
      const Shape shape = any_shape(random_);
      const DLDataType type = random_.pick({AK_F32, AK_I32});
      const auto value = [&] {
        return is_real(type) ? random_.pick<double>({NAN, -HUGE_VAL, -0.0, 0, 1.5, HUGE_VAL})
                             : random_.pick<double>({INT32_MIN, -1, 0, INT32_MAX - 1, INT32_MAX});
      };
      const Operand x = blank(type, shape).fill(value),
                    y = blank(type, narrowed(shape)).fill(value);
      check_call(
          {ak_compare_op(), {x, y}, blank(AK_BOOL, shape), {function_named(entry.first.c_str())}},
          [&](const Index& at) {
            return Expected{entry.second(x.at(at), broadcast_at(y, at, x.view.rank)) ? 1.0 : 0.0};
          });
    });
  }
  expect_every_kernel_ran(ak_compare_op());
}

TEST_P(Pointwise, WhereChoosesForAnyShapeStridesAndBroadcast) {
  repeat(50, [&] {
    const Shape shape = any_shape(random_);
    const DLDataType type = random_.pick({AK_F32, AK_I32, AK_I64});
    const Operand condition = filled(narrowed(shape), AK_BOOL), x = filled(shape, type),
                  y = filled(narrowed(shape), type);
    check_call({ak_where_op(), {condition, x, y}, random_.one_in(3) ? x : blank(type, shape)},
               [&](const Index& at) {
                 return Expected{broadcast_at(broadcast_at(condition, at, x.view.rank) != 0 ? x : y,
                                              at, x.view.rank)};
               });
  });
  expect_every_kernel_ran(ak_where_op());
}

// Checks both ways against the compiler's own conversions.
template <class T>
struct Conversion {
  static double to_f32(const Operand& from, const Index& at) {
    T value;
    std::memcpy(&value, element_address(from.view, offset_of(from.view, at)), sizeof value);
    return static_cast<float>(value);
  }

  static double from_f32(double x) {
    using Limits = std::numeric_limits<T>;
    if (!Limits::is_integer || std::is_same_v<T, bool>)
      return static_cast<double>(static_cast<T>(x));
    return std::isnan(x) ? 0
                         : limited(std::trunc(x), static_cast<double>(Limits::lowest()),
                                   static_cast<double>(Limits::max())) +
                               0.0;
  }
};

TEST_P(Pointwise, CastRoundsTruncatesAndSaturatesExactly) {
  const auto check_type = [&](DLDataType type, double (*to_f32)(const Operand&, const Index&),
                              double (*from_f32)(double)) {
    const std::string name = type_name(type);
    const std::vector<double> awkward = awkward_floats();
    repeat(5, [&] {
      Shape shape = any_shape(random_);
      if (shape.size() < 2) shape = {777};
      const Operand reals = blank(AK_F32, shape).fill([&] {
        const int exponent = static_cast<int>(random_.between(-20, 66));
        return random_.one_in(3)
                   ? awkward[random_.between(0, static_cast<int64_t>(awkward.size()) - 1)]
                   : std::ldexp(random_.one_in(4) ? random_.pick({-1.0, 1.0}) : random_.real(),
                                exponent);
      });
      check_call(
          {ak_cast_op(), {reals}, blank(type, shape), {string_attribute("to", name.c_str())}},
          [&](const Index& at) { return Expected{from_f32(reals.at(at))}; });

      // Any bits, with runs of zeros that put some of them on a tie or just past one.
      const Operand others = filled(shape, type);
      for_each_index(others.view, [&](const Index& at) {
        uint64_t bits = static_cast<uint64_t>(random_.between(0, INT64_MAX - 1)) * 2 >>
                        random_.pick({0, 0, 1, 20, 31, 32});
        if (random_.one_in(2))
          bits = (bits & (~uint64_t{0} << random_.between(20, 40))) | random_.between(0, 1);
        if (!same_type(type, AK_BOOL) && random_.between(0, 3) > 0)
          std::memcpy(element_address(others.view, offset_of(others.view, at)), &bits,
                      type.bits / 8);
      });
      check_call({ak_cast_op(), {others}, blank(AK_F32, shape)}, [&](const Index& at) {
        const double value = to_f32(others, at);
        return Expected{value, std::fabs(value) < kTiny && is_real(type) ? kTiny : 0};
      });
    });
  };
  const auto check_native = [&](auto... zeros) {
    (check_type(dtype_of<decltype(zeros)>(), Conversion<decltype(zeros)>::to_f32,
                Conversion<decltype(zeros)>::from_f32),
     ...);
  };
  check_native(bool{}, int8_t{}, uint8_t{}, int16_t{}, uint16_t{}, int32_t{}, uint32_t{}, int64_t{},
               uint64_t{}, double{});
  const auto widened = [](const Operand& from, const Index& at) { return from.at(at); };
  check_type(AK_F16, widened, rounded_to_half);
  check_type(AK_BF16, widened, rounded_to_bf16);
  expect_every_kernel_ran(ak_cast_op());
}

TEST_P(Pointwise, CastCanMakeNaNAnIndexThatNoAxisHas) {
  check_call({ak_cast_op(),
              {listed({NAN, 3}, {2})},
              blank(AK_I32, {2}),
              {string_attribute("to", "i32"), string_attribute("nan", "lowest")}},
             [](const Index& at) { return Expected{at[0] == 0 ? INT32_MIN : 3.0}; });
}

TEST_P(Pointwise, StridedCopyMovesAnyViewIntoAnyOther) {
  repeat(80, [&] {
    const Shape shape = any_shape(random_);
    const DLDataType type = random_.pick({AK_U8, AK_F16, AK_F32, AK_I64});
    const Operand source = filled(random_.one_in(3) ? narrowed(shape) : shape, type);
    check_call({ak_strided_copy_op(),
                {source.with_view(broadcast_to(source.view, shape))},
                blank(type, shape)},
               [&](const Index& at) {
                 return Expected{broadcast_at(source, at, static_cast<int>(shape.size()))};
               });
  });
  // Transposes, on both sides of each square and task.
  for (int round = 0; round < 30; ++round) {
    const auto side = [&] { return random_.pick({7, 8, 11, 16, 21, 48, 131}); };
    const int64_t planes = random_.between(1, 3), rows = side(), columns = side();
    const Operand source =
        Operand(AK_F32, {columns, planes, rows}, Layout::kDense, random_).fill(random_);
    check_call({ak_strided_copy_op(),
                {source.with_view(source.view.transposed(0, 2))},
                Operand(AK_F32, {rows, planes, columns}, Layout::kDense, random_)},
               [&](const Index& at) { return Expected{source.at({at[2], at[1], at[0]})}; });
  }
  expect_every_kernel_ran(ak_strided_copy_op());
}

TEST_P(Pointwise, GatherMatchesTheReferenceAndCountsNegativeIndicesFromTheEnd) {
  repeat(80, [&] {
    Shape shape = any_shape(random_), listing(random_.between(0, 2));
    shape.resize(std::clamp<size_t>(shape.size(), 1, 6), 5);
    for (int64_t& extent : listing) extent = random_.between(1, 5);
    const int64_t axis = random_.between(0, static_cast<int64_t>(shape.size()) - 1),
                  extent = shape[axis];
    const DLDataType type = random_.pick({AK_U8, AK_F16, AK_F32, AK_I64});
    const Operand data = filled(shape, type);
    const Operand indices = blank(random_.pick({AK_I32, AK_I64}), listing).fill([&] {
      return static_cast<double>(random_.between(-extent, extent - 1));
    });
    shape.insert(shape.erase(shape.begin() + axis), listing.begin(), listing.end());
    check_call({ak_gather_op(),
                {data, indices},
                blank(type, shape),
                {int_attribute("axis", axis - random_.pick({0, data.view.rank}))}},
               [&](const Index& at) {
                 Index place{}, from{};
                 int next = 0;
                 for (int own = 0; own < data.view.rank; ++own) {
                   if (own != axis) from[own] = at[next++];
                   for (int i = 0; own == axis && i < indices.view.rank; ++i) place[i] = at[next++];
                 }
                 from[axis] = (static_cast<int64_t>(indices.at(place)) + extent) % extent;
                 return Expected{data.at(from)};
               });
  });
  expect_every_kernel_ran(ak_gather_op());
}

TEST_P(Pointwise, BatchNormMatchesTheReferenceInAnyLayout) {
  repeat(50, [&] {
    Shape shape = any_shape(random_);
    shape.resize(std::max<size_t>(shape.size(), 2), 20);
    const Operand x = filled(shape), scale = filled({shape[1]}), bias = filled({shape[1]}),
                  mean = filled({shape[1]});
    const Operand variance = blank(AK_F32, {shape[1]}).fill([&] { return 1 + random_.real(); });
    check_call({ak_batch_norm_op(),
                {x, scale, bias, mean, variance},
                random_.one_in(3) ? x : blank(AK_F32, shape),
                {float_attribute("epsilon", 0.125)}},
               [&](const Index& at) {
                 const double term = scale.at({at[1]}) * (x.at(at) - mean.at({at[1]})) /
                                     std::sqrt(variance.at({at[1]}) + 0.125);
                 return near(term + bias.at({at[1]}), 24, term);
               });
  });
  expect_every_kernel_ran(ak_batch_norm_op());
}

TEST_P(Pointwise, IsRightAcrossTasksAndThreads) {
  for (const int64_t length : {12287, 32768, 32769, 98305}) {
    const Operand x = filled({length});
    check_call(unary_call("clamp", x, x),
               [&](const Index& at) { return Expected{limited(x.at(at), kP, kQ), kTiny}; });
  }
}

ON_EVERY_TARGET(Pointwise);

}  // namespace
}  // namespace autokernel::testing
