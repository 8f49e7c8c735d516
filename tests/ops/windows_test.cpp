// Convolution, pooling and resizing.
#include "tests/ops/window_test.h"

namespace autokernel::testing {
namespace {

struct Convolution {
  int64_t images = 1, groups = 1, channels = 1, filters = 1;  // The last two are of a group.
  Side y{}, x{};
  bool tf32 = false, winograd = false, f16 = false;
  std::function<void(const Operand&)> spoil{};  // Changes the random input.
  bool bf16 = false;
  DLDataType stored = AK_F32;  // The weights' type.
};

class Windows : public WindowTest {
 protected:
  void check_conv(const Convolution& c) {
    const Shape shape{c.images, c.groups * c.filters, c.y.outputs(), c.x.outputs()};
    const Operand input =
        images({c.images, c.groups * c.channels, c.y.extent, c.x.extent}).fill(random_);
    if (c.spoil) c.spoil(input);
    const Operand weights =
        images({shape[1], c.channels, c.y.size, c.x.size}, c.stored).fill(random_);
    const Operand output = images(shape);
    std::optional<Operand> bias, residual;
    if (!c.spoil && !random_.one_in(3)) bias = filled({shape[1]});
    if (!c.spoil && random_.one_in(2))
      residual = (random_.one_in(3)   ? output
                  : random_.one_in(4) ? filled(narrowed(shape))
                                      : images(shape))
                     .fill(random_);
    const std::string activation =
        c.spoil ? "none"
                : random_.pick({"none", "none", "clamp", "gelu", "gelu_tanh", "quick_gelu", "silu",
                                "hard_swish", "leaky_relu"});
    std::optional<Operand> scales, slopes;
    if (!c.spoil && random_.one_in(4)) scales = filled({shape[1]});
    if (activation == "leaky_relu" && random_.one_in(2)) slopes = filled({shape[1]});
    Call call{ak_conv_op(),
              {input, weights, bias, residual, scales, slopes},
              output,
              attributes_of(c.y, c.x),
              c.winograd || c.bf16 || !random_.one_in(c.stored.bits == 32 ? 2 : 5)};
    call.attributes.insert(
        call.attributes.end(),
        {int_attribute("groups", c.groups), string_attribute("activation", activation.c_str()),
         float_attribute("clamp_max", 1.5), int_attribute("allow_tf32", c.tf32 ? 1 : 0),
         int_attribute("allow_f16", c.f16 ? 1 : 0), int_attribute("allow_bf16", c.bf16 ? 1 : 0),
         int_attribute("allow_winograd", c.winograd ? 1 : 0)});
    const Index taps{c.channels, c.y.size, c.x.size};
    check_call(call, [&](const Index& at) {
      double sum = (bias ? bias->at({at[1]}) : 0) + (residual ? broadcast_at(*residual, at, 4) : 0),
             size = 0;
      for_each_index(taps.data(), 3, [&](const Index& tap) {
        const int64_t row = c.y.source(at[2], tap[1]), column = c.x.source(at[3], tap[2]);
        if (!c.y.holds(row) || !c.x.holds(column)) return;
        const double term =
            input.at({at[0], at[1] / c.filters * c.channels + tap[0], row, column}) *
            weights.at({at[1], tap[0], tap[1], tap[2]}) * (scales ? scales->at({at[1]}) : 1);
        sum += term;
        size += std::fabs(term);
      });
      // What a window does not hold may not show, however small the window's own terms are.
      if (c.spoil) return Expected{sum, (c.bf16 ? 0x1p-7 : 4096 * kUnit) * size + 0x1p-149};
      size += 2;
      const auto depth = static_cast<double>(taps[0] * taps[1] * taps[2]);
      // Inputs and weights are within 1 of zero.
      const double error = c.winograd && on_cpu()
                               ? 16 * depth * kUnit + 32 * kUnit * size
                               : ((depth + 8) * kUnit + (c.bf16            ? 0x1p-7
                                                         : c.tf32 || c.f16 ? 0x1p-9
                                                                           : 0)) *
                                     size;
      if (activation == "clamp") return Expected{std::clamp(sum, 0.0, 1.5), error};
      return activated(activation, {sum, error}, slopes ? slopes->at({at[1]}) : 0.01F);
    });
  }
};

TEST_P(Windows, ConvMatchesTheReferenceForAnyWindowGroupsAndLayout) {
  repeat(120, [&] {
    channels_last_ = !random_.one_in(4);
    if (random_.one_in(2)) layout_ = Layout::kDense;
    const bool pads = !random_.one_in(3);
    Convolution c{random_.between(1, 3),
                  random_.pick({1, 1, 2, 3}),
                  random_.pick({1, 3, 4, 4, 8}),
                  random_.pick({1, 4, 8, 17, 20}),
                  any_side(pads),
                  any_side(pads)};
    if (random_.one_in(4))
      std::tie(c.groups, c.channels, c.filters) =
          std::tuple(random_.pick({1, 7, 16, 35, 64}), 1, 1);
    if (random_.one_in(6)) c.stored = random_.pick({AK_F16, AK_BF16});
    c.tf32 = GetParam().backend == AK_BACKEND_CUDA && random_.one_in(2);
    check_conv(c);
  });
  layout_ = Layout::kDense;
  channels_last_ = true;
  for (int round = 0; round < (on_cpu() ? 40 : 0); ++round)
    check_conv({1, random_.pick({32, 45, 64, 270}), 1, 1, any_side(true), any_side(true)});
  for (int round = 0; round < (GetParam().backend == AK_BACKEND_CUDA ? 12 : 0); ++round) {
    check_conv({2, random_.pick({1, 2}), random_.pick({8, 24, 72}), random_.pick({8, 136}),
                any_side(true), any_side(true), false, false, true});
  }
  const bool slides = on_cpu() || GetParam().backend == AK_BACKEND_CUDA;
  // The usual depthwise windows, whose neighbouring pixels share their loads.
  for (int round = 0; round < (slides ? 150 : 0); ++round) {
    const int64_t size = random_.pick({3, 3, 5, 7}), dilation = random_.pick({1, 1, 2, 3});
    const Side across{random_.between(size * dilation, 17 * dilation),
                      size,
                      random_.between(1, size < 7 && dilation == 1 ? 2 : 1),
                      dilation,
                      random_.between(0, size * dilation),
                      random_.between(0, 3)};
    check_conv(
        {random_.between(1, 2), random_.pick({8, 13, 16, 24}), 1, 1, any_side(true), across});
  }
  // Winograd's method, whose tiles are smaller for a wide layer.
  repeat(on_cpu() ? 30 : 0, [&] {
    channels_last_ = !random_.one_in(4);
    const auto side = [&] {
      return Side{random_.between(3, 14), 3, 1, 1, random_.between(0, 3), random_.between(0, 3)};
    };
    check_conv({random_.between(1, 2), 1, random_.pick({8, 13, 33, 40}),
                random_.pick({16, 19, 36, 70}), side(), side(), false, true});
  });
  if (on_cpu()) {
    for (const int64_t filters : {300, 220})
      check_conv({1, 1, 99000 / filters, filters, {3, 3, 1, 1, 1, 1}, {5, 3}, false, true});
  }
  expect_every_kernel_ran(ak_conv_op(), "f32");
}

TEST_P(Windows, GridSampleMatchesTheReferenceInEachModeAndPadding) {
  repeat(30, [&] {
    Shape pixels{random_.between(1, 2), random_.pick({1, 3, 19})}, points{pixels[0]},
        shape = pixels;
    const int64_t axes = random_.between(2, 3);
    for (int64_t axis = 0; axis < axes; ++axis) {
      pixels.push_back(random_.between(1, 6));
      shape.push_back(points.emplace_back(random_.between(1, axis + 1 < axes ? 3 : 18)));
    }
    points.push_back(axes);
    // Sixty-fourths are exact, so that a tie is one for the reference too.
    const Operand grid = blank(AK_F32, points).fill([&] {
      return static_cast<double>(random_.between(-150, 150)) / 64;
    });
    check_by_reference(
        {ak_grid_sample_op(),
         {filled(pixels), grid},
         blank(AK_F32, shape),
         {string_attribute("mode", random_.pick({"nearest", "linear", "cubic"})),
          string_attribute("padding", random_.pick({"zeros", "border", "reflection"})),
          int_attribute("align_corners", random_.between(0, 1))}});
  });
  expect_every_kernel_ran(ak_grid_sample_op());
}

class Bf16Windows : public Windows {};

TEST_P(Bf16Windows, ConvRoundsOnlyItsFactorsForAnyWindowGroupsAndLayout) {
  repeat(40, [&] {
    channels_last_ = !random_.one_in(4);
    const bool pads = !random_.one_in(3);
    Convolution c{
        random_.between(1, 2),         random_.pick({1, 1, 2}), random_.pick({2, 3, 6, 34}),
        random_.pick({1, 17, 40, 70}), any_side(pads),          any_side(pads)};
    c.bf16 = true;
    check_conv(c);
  });
  expect_every_kernel_ran(ak_conv_op(), "", "bf16");
}

TEST_P(Bf16Windows, ANanReachesOnlyTheWindowsThatHoldIt) {
  for (const int64_t channels : {3, 4, 18}) {
    const auto spoil = [](const Operand& input) { input.set({0, 0, 4, 5}, NAN); };
    Convolution c{1, 1, channels, 17, {9, 3}, {9, 3}};
    c.bf16 = true, c.spoil = spoil;
    check_conv(c);
  }
}

INSTANTIATE_TEST_SUITE_P(, Bf16Windows, ::testing::ValuesIn(kBf16Targets),
                         ::testing::PrintToStringParamName());

TEST_P(Windows, ConvIsRightWhenMostTapsAreInThePadding) {
  repeat(on_cpu() ? 100 : 10, [&] {
    const auto side = [&] {
      const int64_t size = random_.pick({2, 3, 3, 5}), dilation = random_.between(2, 9),
                    reach = (size - 1) * dilation, before = reach / 2 + random_.between(0, 1);
      return Side{random_.between(1, 12),
                  size,
                  random_.pick({1, 1, 2}),
                  dilation,
                  before,
                  reach - before + random_.between(0, 2)};
    };
    Convolution c{random_.between(1, 2),
                  random_.pick({1, 1, 2}),
                  random_.pick({2, 9}),
                  random_.pick({5, 20, 40}),
                  side(),
                  side()};
    if (random_.one_in(5)) c.stored = AK_F16;
    check_conv(c);
  });
}

TEST_P(Windows, ConvIsRightOnBothSidesOfEachTileAndTask) {
  for (const int64_t filters : {15, 16, 63, 64, 68, 132}) {
    check_conv({1,
                1,
                4,
                filters,
                {5, 2},
                {random_.pick({7, 17, 18, 34}), 2, 1, 1, 0, random_.between(0, 1)}});
  }
  check_conv({2, 1, 4, 20, {25, 3, 1, 1, 1, 1}, {23, 3, 1, 1, 1, 1}});
  if (on_cpu()) check_conv({2, 1, 8, 16, {70, 3, 1, 1, 1, 1}, {121, 3}, false, true});
  if (GetParam().backend == AK_BACKEND_CUDA)
    check_conv({2, 1, 44, 136, {15, 3, 1, 1, 1, 1}, {23, 3, 2}, true});
  check_conv({1, 1, 520, 8, {9}, {9}});
  check_conv({1, 530, 1, 1, {4, 3, 1, 1, 1, 1}, {11, 3, 1, 1, 1, 1}});
}

TEST_P(Windows, AConvolutionsOutputDependsOnItsWindowAlone) {
  // A hole, one that is only nearly empty, and single bad pixels.
  for (const auto& [value, side] :
       {std::pair(0.0, 6), {1e-12, 5}, {1e9, 1}, {3e37, 1}, {HUGE_VAL, 1}, {NAN, 1}}) {
    repeat(on_cpu() ? 4 : 1, [&, value = value, side = side] {
      channels_last_ = !random_.one_in(4);
      const Index patch{side > 1 ? 8 : 1, side, side};
      const int64_t top = random_.between(0, 7), left = random_.between(0, 7);
      const auto spoil = [&](const Operand& input) {
        for_each_index(patch.data(), 3, [&](const Index& at) {
          input.set({0, at[0], top + at[1], left + at[2]}, value);
        });
      };
      const auto any = [&] {
        return Side{13, 3, 1, 1, random_.between(0, 3), random_.between(0, 3)};
      };
      check_conv({1, 1, 8, 17, any(), any(), false, true, false, spoil});
    });
  }
}

TEST_P(Windows, ConvTakesThreePlanesOfAnyWidth) {
  channels_last_ = false;
  layout_ = Layout::kDense;
  for (const int64_t width : {3, 15, 16, 17, 32, 45})
    check_conv({2, random_.pick({1, 2}), 3, 8, {5, 3, 2, 1, 1, 1}, {width, 3, 2, 1, width % 3, 1}});
}

TEST_P(Windows, AreRightForABatchPastAGridsLimits) {
  check_conv({70000, 1, 1, 2, {1}, {2, 2}});
  check_conv({70000, 2, 1, 1, {1}, {1}});
}

TEST_P(Windows, PoolMatchesTheReferenceForAnyWindowAndLayout) {
  repeat(100, [&] {
    channels_last_ = !random_.one_in(3);
    const Side y = any_side(!random_.one_in(3)), x = any_side(!random_.one_in(3));
    const bool averages = random_.one_in(2), round_up = random_.one_in(2),
               counts_padding = random_.one_in(2);
    const Operand input =
        images({random_.between(1, 2), random_.pick({1, 3, 16, 35, 64}), y.extent, x.extent})
            .fill([&] {
              return random_.one_in(200) ? random_.pick<double>({NAN, -HUGE_VAL}) : random_.real();
            });
    Call call{ak_pool_op(),
              {input},
              images({input.view.shape[0], input.view.shape[1], y.outputs(round_up),
                      x.outputs(round_up)}),
              attributes_of(y, x)};
    call.attributes.insert(
        call.attributes.end(),
        {function_named(averages ? "average" : "max"), int_attribute("size_y", y.size),
         int_attribute("size_x", x.size), int_attribute("round_up", round_up ? 1 : 0),
         int_attribute("count_padding", counts_padding ? 1 : 0)});
    const Index taps{y.size, x.size};
    check_call(call, [&](const Index& at) {
      double result = averages ? 0 : -HUGE_VAL, count = 0;
      for_each_index(taps.data(), 2, [&](const Index& tap) {
        const int64_t row = y.source(at[2], tap[0]), column = x.source(at[3], tap[1]);
        const bool is_inside = y.holds(row) && x.holds(column);
        if (counts_padding ? row < y.extent + y.after && column < x.extent + x.after : is_inside)
          ++count;
        if (!is_inside) return;
        const double value = input.at({at[0], at[1], row, column});
        result =
            averages || std::isunordered(result, value) ? result + value : std::fmax(result, value);
      });
      return averages ? Expected{result / std::fmax(count, 1), (count + 16) * kUnit}
                      : Expected{result, kTiny};
    });
  });
  expect_every_kernel_ran(ak_pool_op(), "f32");
}

TEST_P(Windows, ResampleMatchesTheReferenceForAnyTablesAndLayout) {
  repeat(50, [&] {
    channels_last_ = !random_.one_in(3);
    const auto extent = [&] { return random_.between(1, 9); };
    const Operand input =
        images({random_.between(1, 2), random_.pick({1, 3, 16, 35}), extent(), extent()})
            .fill(random_);
    const Shape down{extent(), random_.between(1, 3)}, across{extent(), random_.between(1, 3)};
    const auto places = [&](const Shape& shape, int64_t count) {
      return blank(AK_I32, shape).fill([&] {
        return static_cast<double>(random_.between(-count, count - 1));
      });
    };
    const Operand rows = places(down, input.view.shape[2]), row_weights = filled(down);
    const Operand columns = places(across, input.view.shape[3]), column_weights = filled(across);
    const auto source = [&](const Operand& table, const Index& entry, int axis) {
      const int64_t count = input.view.shape[axis];
      return (static_cast<int64_t>(table.at(entry)) + count) % count;
    };
    check_call({ak_resample_op(),
                {input, rows, row_weights, columns, column_weights},
                images({input.view.shape[0], input.view.shape[1], down[0], across[0]})},
               [&](const Index& at) {
                 double sum = 0;
                 for (int64_t v = 0; v < down[1]; ++v) {
                   for (int64_t u = 0; u < across[1]; ++u) {
                     sum += row_weights.at({at[2], v}) * column_weights.at({at[3], u}) *
                            input.at({at[0], at[1], source(rows, {at[2], v}, 2),
                                      source(columns, {at[3], u}, 3)});
                   }
                 }
                 return Expected{sum, 40 * kUnit};
               });
  });
  expect_every_kernel_ran(ak_resample_op(), "f32");
}

TEST_P(Windows, ResizeInterpolatesBetweenPixelCentresOrCopiesExactly) {
  NEEDS_KERNELS(ak_resample_op(), AK_F32);
  const std::array<float, 2> row{0, 8}, awkward{-0.0F, HUGE_VALF};
  std::array<float, 4> wide{};
  const Tensor output(wide.data(), {1, 1, 1, 4});
  EXPECT_EQ(resize(context(), Tensor(row.data(), {1, 1, 1, 2}), output).backend,
            GetParam().backend);
  EXPECT_THAT(wide, ::testing::ElementsAre(0, 2, 6, 8));
  resize(context(), Tensor(awkward.data(), {1, 1, 1, 2}), output, "nearest");
  EXPECT_THAT(wide, ::testing::ElementsAre(0, 0, HUGE_VALF, HUGE_VALF));
  EXPECT_TRUE(std::signbit(wide[1]));
}

TEST_P(Windows, GroupNormMatchesTheReferenceWhereTheMeanIsLarge) {
  const bool on_cuda = GetParam().backend == AK_BACKEND_CUDA;
  repeat(on_cuda ? 40 : 12, [&, turn = 0]() mutable {
    const DLDataType type = std::array{AK_F32, AK_F16, AK_BF16}[turn % 3];
    if (++turn <= 3) layout_ = Layout::kDense;
    const int64_t groups = turn <= 3 ? 8 : random_.pick({1, 3, 8, 32}),
                  channels = groups * random_.pick({1, 5, 8});
    const Shape shape{random_.between(1, 2), channels, random_.between(1, 9),
                      random_.pick({1, 7, on_cuda ? 301 : 33})};
    const double offset = type.bits == 32 ? random_.pick({0, 1000}) : 4;
    const auto image = [&] {
      return turn <= 3 || random_.one_in(2) ? images(shape, type) : blank(type, shape);
    };
    check_by_reference(
        {ak_group_norm_op(),
         {image().fill([&] { return offset + static_cast<double>(random_.between(-64, 64)) / 32; }),
          filled({channels}, type), filled({channels}, type)},
         image(),
         {int_attribute("groups", groups),
          string_attribute("activation", random_.pick({"none", "clamp", "silu", "gelu"}))}});
  });
  // A thread has dozens of this group's parts.
  const Shape large{1, 64, on_cuda ? 64 : 2, 301};
  layout_ = Layout::kDense;
  check_by_reference({ak_group_norm_op(),
                      {images(large).fill(random_), filled({64}), filled({64})},
                      images(large)});
  expect_every_kernel_ran(ak_group_norm_op());
}

ON_EVERY_TARGET(Windows);

}  // namespace
}  // namespace autokernel::testing
