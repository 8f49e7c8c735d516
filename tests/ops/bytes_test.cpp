// Into bytes, out of them, and the small ops that stay in them.
#include "tests/ops/window_test.h"

namespace autokernel::testing {
namespace {

class Bytes : public WindowTest {
 protected:
  Shape any_shape() {
    return random_.pick<Shape>({{}, {70}, {3, 41}, {2, 3, 19}, {2, 2, 2, 2, 9}});
  }

  int64_t any_zero_point(DLDataType type) {
    return random_.between(0, 255) - (type.code == kDLInt ? 128 : 0);
  }

  // Either neighbour will do for a value that is only nearly a tie.
  static Expected byte_of(double steps, double zero_point, DLDataType type, bool is_exact = false) {
    const double least = type.code == kDLInt ? -128 : 0, slack = is_exact ? 0 : 1e-4;
    const auto byte = [&](double value) {
      return std::isnan(value)
                 ? least
                 : std::clamp(std::nearbyint(value) + zero_point, least, least + 255) + 0.0;
    };
    return {(byte(steps - slack) + byte(steps + slack)) / 2,
            (byte(steps + slack) - byte(steps - slack)) / 2};
  }
};

TEST_P(Bytes, QuantizeRoundsTiesToEvenAndSaturates) {
  repeat(30, [&] {
    const Shape shape = any_shape(), own = random_.one_in(2) ? Shape{} : narrowed(shape);
    const DLDataType type = random_.pick({AK_U8, AK_I8});
    const Operand input = blank(AK_F32, shape).fill([&] {
      return random_.one_in(20) ? random_.pick<double>({NAN, HUGE_VAL, -HUGE_VAL, 3e9, -3e9})
                                : static_cast<double>(random_.between(-600, 600)) / 4;
    });
    const bool has_ties = random_.one_in(2) && on_cpu();
    const Operand scale = blank(AK_F32, own).fill([&] {
      return has_ties ? random_.pick({0.5, -1.0, 2.0}) : 1.2 + random_.real();
    });
    const std::optional<Operand> zero =
        random_.one_in(4) ? std::nullopt : std::optional(filled(own, type));
    const std::string to = type_name(type);
    const int rank = input.view.rank;
    check_call({ak_quantize_op(),
                {input, scale, zero},
                blank(type, shape),
                {string_attribute("to", to.c_str())}},
               [&](const Index& at) {
                 return byte_of(input.at(at) / broadcast_at(scale, at, rank),
                                zero ? broadcast_at(*zero, at, rank) : 0, type, has_ties);
               });
  });
  expect_every_kernel_ran(ak_quantize_op());
}

TEST_P(Bytes, DequantizeMatchesTheReference) {
  repeat(30, [&] {
    const Shape shape = any_shape(), own = random_.one_in(2) ? Shape{} : narrowed(shape);
    const DLDataType type = random_.pick({AK_U8, AK_I8, AK_I32});
    const Operand input = filled(shape, type), scale = filled(own);
    const std::optional<Operand> zero =
        type.bits == 32 || random_.one_in(4) ? std::nullopt : std::optional(filled(own, type));
    const int rank = input.view.rank;
    check_call({ak_dequantize_op(), {input, scale, zero}, blank(AK_F32, shape)},
               [&](const Index& at) {
                 const double value = (input.at(at) - (zero ? broadcast_at(*zero, at, rank) : 0)) *
                                      broadcast_at(scale, at, rank);
                 return Expected{value, 2 * kUnit * std::fabs(value) + kTiny};
               });
  });
  expect_every_kernel_ran(ak_dequantize_op());
}

TEST_P(Bytes, DynamicQuantizeSpansTheInputAndZero) {
  if (ak_dynamic_quantize_op()->kernels->count == 0) GTEST_SKIP() << "this build left it out";
  repeat(30, [&] {
    const Shape shape = random_.one_in(4)
                            ? Shape{random_.pick({1, 2}), random_.pick({0, 8192, 17001})}
                            : any_shape();
    const double middle = random_.pick({0, 0, 3, -3}), spread = random_.one_in(8) ? 0 : 2;
    const Operand input = blank(AK_F32, shape).fill([&] {
      return random_.one_in(500) ? NAN : middle + spread * random_.real();
    });
    const Operand output = blank(AK_U8, shape), scale = blank(AK_F32, {}), zero = blank(AK_U8, {});
    const Report report =
        dynamic_quantize(context(), input.view, output.view, scale.view, zero.view);
    ASSERT_EQ(report.backend, GetParam().backend);
    double least = 0, most = 0;
    for_each_index(input.view, [&](const Index& at) {
      least = std::fmin(least, input.at(at)), most = std::fmax(most, input.at(at));
    });
    ASSERT_NEAR(scale.at({}), most == least ? 1 : (most - least) / 255, 4 * kUnit * scale.at({}));
    ASSERT_NEAR(zero.at({}), -least / scale.at({}), 0.5001);
    for_each_index(input.view, [&](const Index& at) {
      const Expected wanted = byte_of(input.at(at) / scale.at({}), zero.at({}), AK_U8);
      ASSERT_NEAR(output.at(at), wanted.value, wanted.tolerance);
    });
  });
}

ON_EVERY_TARGET(Bytes);

class CpuBytes : public Bytes {};

TEST_P(CpuBytes, AddAndMultiplyMatchTheReference) {
  repeat(40, [&] {
    const Shape shape = any_shape();
    const DLDataType type = random_.pick({AK_U8, AK_I8});
    const Operand a = filled(shape, type),
                  b = filled(random_.one_in(2) ? shape : narrowed(shape), type);
    const bool adds = random_.one_in(2);
    const int64_t a_zero = any_zero_point(type), b_zero = any_zero_point(type),
                  zero = any_zero_point(type);
    const float step = adds ? 0.61F : 13.7F, least = random_.one_in(2) ? 0 : -HUGE_VALF;
    check_call({ak_quantized_binary_op(),
                {a, b},
                random_.one_in(3) ? a : blank(type, shape),
                {function_named(adds ? "add" : "multiply"), float_attribute("a_scale", 0.3F),
                 float_attribute("b_scale", 0.7F), float_attribute("output_scale", step),
                 int_attribute("a_zero_point", a_zero), int_attribute("b_zero_point", b_zero),
                 int_attribute("output_zero_point", zero), float_attribute("clamp_min", least)}},
               [&](const Index& at) {
                 const double x = (a.at(at) - static_cast<double>(a_zero)) * 0.3F,
                              y = (broadcast_at(b, at, a.view.rank) - static_cast<double>(b_zero)) *
                                  0.7F;
                 return byte_of(std::fmax(adds ? x + y : x * y, least) / step,
                                static_cast<double>(zero), type);
               });
  });
  expect_every_kernel_ran(ak_quantized_binary_op());
}

TEST_P(CpuBytes, PoolMatchesTheReference) {
  repeat(40, [&] {
    channels_last_ = !random_.one_in(4);
    if (random_.one_in(2)) layout_ = Layout::kDense;
    const Side y = any_side(true), x = any_side(true);
    const DLDataType type = random_.pick({AK_U8, AK_I8});
    const bool averages = random_.one_in(2);
    const int64_t channels = random_.pick({3, 35, 64}), from = any_zero_point(type),
                  to = any_zero_point(type);
    const Operand input = images({1, channels, y.extent, x.extent}, type).fill(random_);
    Call call{ak_pool_op(),
              {input},
              images({1, channels, y.outputs(), x.outputs()}, type),
              attributes_of(y, x)};
    call.attributes.insert(
        call.attributes.end(),
        {function_named(averages ? "average" : "max"), int_attribute("size_y", y.size),
         int_attribute("size_x", x.size), float_attribute("output_scale", 1.25),
         int_attribute("input_zero_point", from), int_attribute("output_zero_point", to)});
    const Index taps{y.size, x.size};
    check_call(call, [&](const Index& at) {
      double sum = 0, count = 0, largest = -HUGE_VAL;
      for_each_index(taps.data(), 2, [&](const Index& tap) {
        const int64_t row = y.source(at[2], tap[0]), column = x.source(at[3], tap[1]);
        if (!y.holds(row) || !x.holds(column)) return;
        const double value = input.at({0, at[1], row, column}) - static_cast<double>(from);
        sum += value, ++count, largest = std::fmax(largest, value);
      });
      return byte_of((averages ? sum / std::fmax(count, 1) : largest) / 1.25,
                     static_cast<double>(to), type);
    });
  });
  expect_every_kernel_ran(ak_pool_op(), "u8");
}

TEST_P(CpuBytes, ResampleRoundsAndSaturates) {
  repeat(10, [&] {
    const DLDataType type = random_.pick({AK_U8, AK_I8});
    const Operand input = images({1, 35, 2, 3}, type).fill(random_), weights = filled({4, 2});
    const Operand columns =
        blank(AK_I32, {4, 2}).fill([&] { return static_cast<double>(random_.between(0, 2)); });
    check_call({ak_resample_op(),
                {input, listed({1}, {1, 1}, AK_I32), listed({1}, {1, 1}), columns, weights},
                images({1, 35, 1, 4}, type)},
               [&](const Index& at) {
                 double sum = 0;
                 for (const int64_t tap : {0, 1})
                   sum += weights.at({at[3], tap}) *
                          input.at({0, at[1], 1, static_cast<int64_t>(columns.at({at[3], tap}))});
                 return byte_of(sum, 0, type);
               });
  });
  expect_every_kernel_ran(ak_resample_op(), "u8");
}

INSTANTIATE_TEST_SUITE_P(, CpuBytes, ::testing::ValuesIn(kTargets, kTargets + 3),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace autokernel::testing
