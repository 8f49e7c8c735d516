#include "tests/support/references.h"

namespace autokernel::testing {
namespace {

struct Geometry {
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t batch = 0;  // 0 leaves the axis out.
  bool channels_first = false;
};

class Sharpen : public OnTarget {
 protected:
  // Planar or interleaved in memory, whatever the order of its axes.
  Operand image(DLDataType type, const Geometry& size, Layout layout, bool planar) {
    const int64_t batch = std::max<int64_t>(size.batch, 1);
    const Operand memory =
        planar ? Operand(type, {batch, size.channels, size.height, size.width}, layout, random_)
               : Operand(type, {batch, size.height, size.width * size.channels}, layout, random_);
    Tensor view = memory.view;
    if (planar) {
      view = view.transposed(1, 2).transposed(2, 3);
    } else {
      view.rank = 4;
      view.shape[2] = size.width;
      view.shape[3] = size.channels;
      view.strides[3] = view.strides[2];
      view.strides[2] *= size.channels;
    }
    if (size.channels_first) view = view.transposed(2, 3).transposed(1, 2);
    if (size.batch == 0) {
      std::copy_n(view.shape + 1, 3, view.shape);
      std::copy_n(view.strides + 1, 3, view.strides);
      view.rank = 3;
    }
    return memory.with_view(view);
  }

  // With a table, checks sharpen_lut.
  void check_image(const Operand& input, const Operand& output, bool channels_first,
                   const std::optional<Operand>& table = std::nullopt) {
    const int rank = input.view.rank;
    const Reference plain = sharpened(input, rank == 2 || channels_first ? rank - 2 : rank - 3);
    const ak_attribute axes = string_attribute("axes", channels_first ? "chw" : "hwc");
    if (!table) return check_call({ak_sharpen_op(), {input}, output, {axes}}, plain);
    check_call({ak_sharpen_lut_op(), {input, table}, output, {axes}}, [&](const Index& index) {
      const int64_t channel = index[channels_first ? rank - 3 : rank - 1];
      return Expected{broadcast_at(*table, {channel, static_cast<int64_t>(plain(index).value)}, 2)};
    });
  }

  void check_size(const Geometry& size, bool planar) {
    const Operand input = image(AK_U8, size, Layout::kDense, planar).fill(random_);
    const Operand output = image(AK_U8, size, Layout::kDense, planar);
    check_image(input, output, false);
    check_image(input, output, false, Operand(AK_U8, {256}, Layout::kDense, random_).fill(random_));
  }

  void check_random_image(DLDataType type, bool with_table) {
    const Geometry size{
        random_.pick({1, 2, 3, 4, 5, 16, 17, 19}),
        random_.pick({1, 2, 3, 4, 8, 17, 33, 36, 64, 66, 67, 100, 132, 144, 260, 528}),
        random_.between(1, 4), random_.pick({0, 0, 1, 3}), random_.one_in(2)};
    const bool planar = random_.one_in(2);
    const Layout layout = any_layout(random_);
    const bool alike = !random_.one_in(5);
    std::optional<Operand> table;
    if (with_table) {
      Shape shape{int64_t{1} << type.bits};
      if (random_.one_in(2)) shape.insert(shape.begin(), size.channels);
      table = Operand(type, shape, any_layout(random_), random_).fill(random_);
    }
    check_image(image(type, size, layout, planar).fill(random_),
                image(type, size, alike ? layout : any_layout(random_), planar == alike),
                size.channels_first, table);
  }

  Random random_{5};
};

TEST_P(Sharpen, MatchesTheReferenceForAnySizeAndLayout) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    check_random_image(random_.pick({AK_U8, AK_U16, AK_F32}), false);
  }
  expect_every_kernel_ran(ak_sharpen_op());
}

TEST_P(Sharpen, WithATableMatchesTheReferenceForAnySizeAndLayout) {
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    check_random_image(random_.pick({AK_U8, AK_U8, AK_U8, AK_U16}), true);
  }
  expect_every_kernel_ran(ak_sharpen_lut_op());
}

TEST_P(Sharpen, SaturatesInsteadOfWrapping) {
  NEEDS_KERNELS(ak_sharpen_op(), AK_U8);
  std::array<uint8_t, 9> dark{255, 255, 255, 255, 1, 255, 255, 255, 255};
  std::array<uint8_t, 9> result{};
  sharpen(context(), Tensor(dark.data(), {3, 3}), Tensor(result.data(), {3, 3}));
  EXPECT_THAT(result, ::testing::ElementsAre(255, 255, 255, 255, 0, 255, 255, 255, 255));

  for (const DLDataType type : {AK_U8, AK_U16}) {
    const Operand extremes = Operand(type, {9, 128}, Layout::kDense, random_).fill([&] {
      return random_.one_in(2) ? 0 : (1 << type.bits) - 1;
    });
    check_image(extremes, Operand(type, {9, 128}, Layout::kDense, random_), false);
  }
}

TEST_P(Sharpen, IsExactOnImagesSmallerThanATileOrRagged) {
  for (const bool planar : {false, true}) {
    check_size({130, 217, 3}, planar);
    check_size({1, 1, 3}, planar);
  }
}

TEST_P(Sharpen, IsExactOnBothSidesOfTheLongestRowOfATask) {
  for (const int64_t width : {8191, 8192, 8193, 8196, 16385}) check_size({3, width, 1}, true);
  for (const int64_t width : {2730, 2731, 2732, 5462}) check_size({3, width, 3}, false);
}

TEST_P(Sharpen, IsExactPastAGridsLimits) {
  check_size({300000, 4, 1}, true);
  check_size({1100000, 1, 1}, true);  // More than 65,535 blocks of 16 rows.
  check_size({2, 4, 1, 70000}, true);
}

TEST_P(Sharpen, TakesOneChannelOfALargerImage) {
  const Operand whole = image(AK_U8, {21, 70, 4}, Layout::kDense, false).fill(random_);
  check_image(whole.with_view(whole.view.sliced(2, 1, 1)),
              whole.with_view(whole.view.sliced(2, 3, 1)), false);
}

TEST_P(Sharpen, UsesWideAccessesForAnOrdinaryPhotographInEitherLayout) {
  NEEDS_KERNELS(ak_sharpen_op(), AK_U8);
  for (const bool planar : {false, true}) {
    const auto photograph = [&] { return image(AK_U8, {40, 60, 3}, Layout::kDense, planar); };
    EXPECT_STREQ(sharpen(context(), photograph().view, photograph().view).variant, "rows");
  }
}

TEST_P(Sharpen, TouchesNothingWhenEmpty) {
  NEEDS_KERNELS(ak_sharpen_op(), AK_U8);
  const Tensor nothing(nullptr, AK_U8, {0, 5, 3});
  EXPECT_STREQ(sharpen(context(), nothing, nothing).variant, "");
}

ON_EVERY_TARGET(Sharpen);

}  // namespace
}  // namespace autokernel::testing
