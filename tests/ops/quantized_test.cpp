// Matmuls and convolutions of bytes. Integer results must be exact, on every processor.
#include "tests/ops/window_test.h"

namespace autokernel::testing {
namespace {

class Quantized : public WindowTest {
 protected:
  DLDataType any_bytes() { return random_.pick({AK_U8, AK_I8}); }

  // Sometimes only the ends of the range, which a saturating multiply would get wrong.
  const Operand& with_bytes(const Operand& operand, bool extreme) {
    const int low = operand.view.dtype.code == kDLInt ? -128 : 0;
    const bool mixes = random_.one_in(2);
    const int end = random_.pick({low, low + 255});
    return extreme ? operand.fill([&] { return mixes ? random_.pick({low, low + 255}) : end; })
                   : operand.fill(random_);
  }

  // Adds a random epilogue to a call that has its two factors, and checks it. `sum_at` is given the
  // zero points.
  void check_sums(Call call, int axis, int64_t depth,
                  const std::function<Operand(DLDataType)>& result,
                  const std::function<double(const Index&, double, double)>& sum_at) {
    const DLDataType type = random_.pick({AK_U8, AK_U8, AK_I8, AK_F32, AK_I32});
    const bool is_raw = same_type(type, AK_I32), gives_bytes = type.bits == 8;
    call.output = result(type);
    const int64_t columns = call.output.view.shape[axis];
    const auto vector = [&](DLDataType own, int64_t length,
                            int64_t chance) -> std::optional<Operand> {
      if (random_.one_in(chance)) return std::nullopt;
      return filled(length == 1 && random_.one_in(2) ? Shape{} : Shape{length}, own);
    };
    const std::optional<Operand> none;
    const auto input_scale = is_raw ? none : vector(AK_F32, 1, 5),
               input_zero = vector(call.inputs[0]->view.dtype, 1, 5);
    const auto scales = is_raw ? none : vector(AK_F32, random_.one_in(3) ? 1 : columns, 5);
    const auto zeros = random_.one_in(3)
                           ? vector(call.inputs[1]->view.dtype, random_.one_in(3) ? 1 : columns, 99)
                           : none;
    const auto bias = vector(is_raw || random_.one_in(2) ? AK_I32 : AK_F32, columns, 3);
    if (bias) bias->fill([&] { return std::round(random_.real() * 9000); });
    std::optional<Operand> residual;
    if (!is_raw && random_.one_in(2))
      residual = (random_.one_in(3) ? call.output : result(type)).fill(random_);
    call.inputs.insert(call.inputs.end(), {input_scale, input_zero, scales, zeros, bias, residual});

    // Powers of two give ties.
    const auto any_step = [&] {
      const double usual = 30 * std::sqrt(static_cast<double>(depth + 1));
      return static_cast<float>(random_.one_in(3) ? std::exp2(std::round(std::log2(usual)))
                                                  : usual * (1.5 + random_.real()));
    };
    const int least = type.code == kDLInt ? -128 : 0;
    const float step = any_step(), residual_step = any_step(),
                sum_step = residual && !random_.one_in(3) ? any_step() : 0;
    const int64_t zero = least + random_.between(0, 255),
                  residual_zero = least + random_.between(0, 255),
                  sum_zero = least + random_.between(0, 255);
    const std::string to = type_name(type);
    const std::string activation =
        is_raw ? "none" : random_.pick({"none", "clamp", gives_bytes ? "none" : "gelu"});
    const float low = -9 * step, high = 70.5F * step;
    call.attributes.insert(
        call.attributes.end(),
        {string_attribute("to", to.c_str()), string_attribute("activation", activation.c_str()),
         float_attribute("clamp_min", low), float_attribute("clamp_max", high),
         float_attribute("output_scale", step), int_attribute("output_zero_point", zero),
         float_attribute("residual_scale", residual_step),
         int_attribute("residual_zero_point", residual_zero),
         float_attribute("sum_scale", sum_step), int_attribute("sum_zero_point", sum_zero)});

    check_call(call, [&](const Index& at) {
      const auto of = [&](const std::optional<Operand>& given, double otherwise) {
        return given ? given->at({element_count(given->view) == 1 ? 0 : at[axis]}) : otherwise;
      };
      const bool has_offset = bias && is_real(bias->view.dtype);
      const double sum =
          sum_at(at, of(input_zero, 0), of(zeros, 0)) + (has_offset ? 0 : of(bias, 0));
      const double offset = has_offset ? of(bias, 0) : 0, addend = residual ? residual->at(at) : 0;
      if (is_raw) return Expected{sum + 0.0};
      if (!gives_bytes) {
        const double scaled = sum * of(input_scale, 1) * of(scales, 1);
        const Expected value{scaled + offset + addend,
                             8 * kUnit * (std::fabs(scaled) + std::fabs(offset) + 1)};
        return activation == "clamp"
                   ? Expected{std::clamp<double>(value.value, low, high), value.tolerance}
                   : activated(activation, value, 0);
      }
      // The documented steps, each rounded to f32.
      const auto f32 = [](double value) -> double {
        const volatile auto single = static_cast<float>(value);
        return single;
      };
      const auto within = [&](double steps, int64_t from) {
        return std::clamp(std::nearbyint(steps), static_cast<double>(least - from),
                          static_cast<double>(least + 255 - from));
      };
      const double divisor = sum_step != 0 ? sum_step : step;
      double steps = f32(f32(f32(sum) * f32(f32(of(input_scale, 1) * of(scales, 1)) / divisor)) +
                         f32(offset / divisor));
      if (sum_step != 0) steps = f32(within(steps, sum_zero) * f32(double{sum_step} / step));
      if (residual)
        steps = f32(steps + f32((addend - static_cast<double>(residual_zero)) *
                                f32(double{residual_step} / step)));
      if (activation == "clamp")
        steps = std::clamp(steps, f32(double{low} / step), f32(double{high} / step));
      return Expected{within(steps, zero) + static_cast<double>(zero) + 0.0};
    });
  }

  void check_matmul(const Shape& batch, int64_t rows, int64_t columns, int64_t depth) {
    const bool packs = random_.one_in(2) && depth > 0, extreme = random_.one_in(4);
    const auto shaped = [](Shape shape, int64_t height, int64_t width) {
      shape.insert(shape.end(), {height, width});
      return shape;
    };
    const Operand a = with_bytes(blank(any_bytes(), shaped(batch, rows, depth)), extreme);
    const Operand b = with_bytes(
        blank(any_bytes(), shaped(packs ? Shape{} : narrowed(batch), depth, columns)), extreme);
    const int rank = a.view.rank;
    check_sums(
        {ak_quantized_matmul_op(), {a, b}, a, {}, packs}, rank - 1, depth,
        [&](DLDataType type) { return blank(type, shaped(batch, rows, columns)); },
        [&](const Index& at, double a_zero, double b_zero) {
          Index in_a = at, in_b = at;
          double sum = 0;
          for (int64_t k = 0; k < depth; ++k) {
            in_a[rank - 1] = in_b[rank - 2] = k;
            sum += (a.at(in_a) - a_zero) * (broadcast_at(b, in_b, rank) - b_zero);
          }
          return sum;
        });
  }

  // `channels` and `filters` are a group's.
  void check_conv(int64_t groups, int64_t channels, int64_t filters, const Side& y, const Side& x) {
    const int64_t count = random_.pick({1, 1, 2});
    const bool extreme = random_.one_in(4);
    const Operand input =
        with_bytes(images({count, groups * channels, y.extent, x.extent}, any_bytes()), extreme);
    const Operand weights = with_bytes(
        images({groups * filters, channels, y.size, x.size}, random_.pick({AK_I8, AK_I8, AK_U8})),
        extreme);
    Call call{
        ak_quantized_conv_op(), {input, weights}, input, attributes_of(y, x), random_.one_in(2)};
    call.attributes.push_back(int_attribute("groups", groups));
    const Index taps{channels, y.size, x.size};
    check_sums(
        call, 1, channels * y.size * x.size,
        [&](DLDataType type) {
          return images({count, groups * filters, y.outputs(), x.outputs()}, type);
        },
        [&](const Index& at, double input_zero, double weight_zero) {
          double sum = 0;
          for_each_index(taps.data(), 3, [&](const Index& tap) {
            const int64_t row = y.source(at[2], tap[1]), column = x.source(at[3], tap[2]);
            if (!y.holds(row) || !x.holds(column)) return;
            sum +=
                (input.at({at[0], at[1] / filters * channels + tap[0], row, column}) - input_zero) *
                (weights.at({at[1], tap[0], tap[1], tap[2]}) - weight_zero);
          });
          return sum;
        });
  }

  void mostly_dense() {
    channels_last_ = !random_.one_in(4);
    if (!random_.one_in(3)) layout_ = Layout::kDense;
  }
};

TEST_P(Quantized, MatmulIsExactForAnyShapeTypesAndLayout) {
  repeat(70, [&] {
    mostly_dense();
    const bool is_batch = random_.one_in(4);
    check_matmul(is_batch ? Shape{2, random_.between(1, 3)} : Shape{},
                 random_.pick({1, 2, 3, 5, 7, is_batch ? 4 : 17, is_batch ? 6 : 35}),
                 random_.pick({1, 9, 16, 24, 33, 56, 70}),
                 random_.pick({0, 1, 3, 8, 27, 48, 64, 67}));
  });
  expect_every_kernel_ran(ak_quantized_matmul_op());
}

TEST_P(Quantized, ConvIsExactForAnyWindowGroupsAndLayout) {
  if (!on_cpu()) GTEST_SKIP() << "only CPUs have kernels for it";
  repeat(50, [&] {
    mostly_dense();
    const bool pads = !random_.one_in(3);
    check_conv(random_.pick({1, 1, 2}), random_.pick({1, 3, 3, 4, 9}), random_.pick({1, 8, 17, 40}),
               any_side(pads), any_side(pads));
  });
  repeat(60, [&] {
    mostly_dense();
    const auto side = [&] {
      return random_.one_in(2) ? any_side(true)
                               : Side{random_.between(1, 9), 3, random_.between(1, 2), 1, 1, 1};
    };
    check_conv(random_.pick({2, 19, 32, 57}), 1, 1, side(), side());
  });
  expect_every_kernel_ran(ak_quantized_conv_op());
}

TEST_P(Quantized, AreExactAcrossSeveralTasks) {
  repeat(2, [&] {
    mostly_dense();
    check_matmul({}, 600, 20, 30);
    check_matmul({}, 9, 300, 500);
    check_matmul({}, 1, 5, 33025);
    check_matmul({}, 133, 140, 272);
    if (!on_cpu()) return;
    check_conv(1, 8, 20, {30, 3, 1, 1, 1, 1}, {41, 3, 1, 1, 1, 0});
    check_conv(1, 70, 70, {5, 1, 2}, {9, 2});
    check_conv(40, 1, 1, {23, 3, 1, 1, 1, 1}, {61, 3, random_.between(1, 2), 1, 1, 1});
    check_conv(2, 1, 1, {18, 17}, {17, 16});
  });
}

ON_QUANTIZED_TARGETS(Quantized, true);

TEST(QuantizedInput, IsRefusedByNameIfItIsMalformed) {
  const auto dense = Samples::dense;
  const auto matmul = [&](size_t place, const Tensor& operand,
                          const std::vector<ak_attribute>& attributes = {}) {
    Arguments arguments{
        {dense(AK_U8, {2, 3}), dense(AK_I8, {3, 4}), {}, {}, {}, {}, {}, {}}, {}, attributes};
    arguments.inputs[place] = operand;
    infer(ak_quantized_matmul_op(), arguments);
  };
  const Tensor bytes = dense(AK_U8, {2, 3});
  const ak_attribute to_bytes = string_attribute("to", "u8");
  EXPECT_REFUSED(matmul(2, dense(AK_F32, {2})), AK_INVALID_ARGUMENT, "input_scale has shape (2)");
  EXPECT_REFUSED(matmul(3, dense(AK_I8, {})), AK_INVALID_ARGUMENT, "input_zero_point has type i8");
  EXPECT_REFUSED(matmul(4, dense(AK_F32, {3})), AK_INVALID_ARGUMENT,
                 "weight_scales has shape (3); expected (4) or one");
  EXPECT_REFUSED(matmul(5, dense(AK_I8, {2, 2})), AK_INVALID_ARGUMENT,
                 "weight_zero_points has shape (2, 2)");
  EXPECT_REFUSED(matmul(0, bytes, {to_bytes, float_attribute("output_scale", 0)}),
                 AK_INVALID_ARGUMENT, "output_scale is 0");
  EXPECT_REFUSED(matmul(0, bytes, {to_bytes, int_attribute("output_zero_point", -1)}),
                 AK_INVALID_ARGUMENT, "output_zero_point is -1");
  EXPECT_REFUSED(matmul(0, bytes, {to_bytes, string_attribute("activation", "gelu")}),
                 AK_INVALID_ARGUMENT, "needs an output of f32");
  EXPECT_REFUSED(infer(ak_quantized_matmul_op(),
                       {{dense(AK_U8, {1, 33026}), dense(AK_I8, {33026, 1})}, {}, {}}),
                 AK_TOO_LARGE, "33025");
}

}  // namespace
}  // namespace autokernel::testing
