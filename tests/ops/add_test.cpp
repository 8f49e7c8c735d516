#include "tests/support/references.h"
#include "tests/support/shapes.h"

namespace autokernel::testing {
namespace {

class Add : public OnTarget {
 protected:
  void check_sum(const Operand& x, const Operand& y, const Operand& z) {
    check_call({ak_add_op(), {x, y}, z}, sum_of(x, y, z.view.rank));
  }

  Operand dense(DLDataType type, const Shape& shape) {
    return {type, shape, Layout::kDense, random_};
  }

  Random random_{1};
};

TEST_P(Add, MatchesTheReferenceForAnyShapeStridesAndBroadcast) {
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    const DLDataType type = random_.pick({AK_F32, AK_F16, AK_BF16, AK_I32, AK_U8});
    const Shape shape = any_shape(random_);
    Shape smaller(shape.begin() + random_.between(0, shape.empty() ? 0 : 1), shape.end());
    for (int64_t& extent : smaller) extent = random_.one_in(4) ? 1 : extent;
    const Layout shared = any_layout(random_);
    const auto operand = [&](const Shape& extents) {
      return Operand(type, extents, random_.one_in(4) ? any_layout(random_) : shared, random_);
    };
    Operand x = operand(shape).fill(random_);
    Operand y = operand(smaller).fill(random_);
    const Operand z = random_.one_in(3) ? x : operand(shape);
    if (random_.one_in(2)) std::swap(x, y);
    check_sum(x, y, z);
  }
  expect_every_kernel_ran(ak_add_op());
}

TEST_P(Add, IsExactForInfinitiesZerosSubnormalsAndNaN) {
  const Shape shape{16, 16};
  for (const DLDataType type : {AK_F32, AK_F16}) {
    const bool half = type.bits == 16;
    const double largest = half ? 65504 : std::numeric_limits<float>::max();
    const double least = half ? 0x1p-24 : 0x1p-149;
    const std::array<double, 16> values{
        0.0,    -0.0,      HUGE_VAL,     -HUGE_VAL, NAN, largest, -largest, least,
        -least, 3 * least, 1023 * least, 1,         -1,  0x1p-11, 16,       1 + 0x1p-10};
    const Operand x = dense(type, shape);
    const Operand y = dense(type, shape);
    for_each_index(x.view, [&](const Index& at) {
      x.set(at, values[at[0]]);
      y.set(at, values[at[1]]);
    });
    check_sum(x, y, dense(type, shape));
  }
}

TEST_P(Add, RoundsEveryHalfToNearestEven) {
  const Operand x = dense(AK_U16, {65536});
  double bits = 0;
  x.fill([&] { return bits++; });
  for (int round = 0; round < 8; ++round) {
    const DLDataType type = round % 2 == 0 ? AK_F16 : AK_BF16;
    const auto as_halves = [type](const Operand& operand) {
      return operand.with_view(Tensor(operand.view.data, type, {65536}));
    };
    // Every other bf16 is then close in size to its partner, so that their sum needs rounding.
    const Operand y = dense(AK_U16, {65536}).fill(random_);
    for (int64_t i = 0; i < 65536 && round % 2 == 1; i += 2)
      y.set({i}, static_cast<double>(i ^ random_.between(0, 1023)));
    check_sum(as_halves(x), as_halves(y), dense(type, {65536}));
  }
}

TEST_P(Add, AddsOnceInPlaceOnBothSidesOfEveryVectorTaskAndThreadThreshold) {
  for (const int64_t threshold : {4, 16, 64, 1024, 4096, 32768, 49152, 196608}) {
    for (const int64_t length : {threshold - 1, threshold, threshold + 1}) {
      for (const DLDataType type : {AK_F32, AK_U8}) {
        const Operand x = dense(type, {length}).fill(random_);
        check_sum(x, x, x);
      }
    }
  }
}

TEST_P(Add, ReadsNothingPastOneOrNineElementsAtAPageBoundary) {
  for (int round = 0; round < 8; ++round) {
    for (const int64_t length : {1, 9}) {
      for (const DLDataType type : {AK_F32, AK_F16, AK_BF16, AK_I32, AK_U8}) {
        check_sum(dense(type, {length}).fill(random_), dense(type, {length}).fill(random_),
                  dense(type, {length}));
      }
    }
  }
}

TEST_P(Add, TakesAViewFourBytesIntoAnAllocation) {
  const Operand whole = dense(AK_F32, {1025}).fill(random_);
  const Operand shifted = whole.with_view(whole.view.sliced(0, 1, 1024));
  check_sum(shifted, dense(AK_F32, {1024}).fill(random_), dense(AK_F32, {1024}));
  check_sum(shifted, dense(AK_F32, {1024}).fill(random_), shifted);
}

TEST_P(Add, WritesOneChannelOfAnImageFromTheOtherTwo) {
  const Operand image = dense(AK_U8, {20, 33, 3}).fill(random_);
  const auto channel = [&](int64_t index) {
    return image.with_view(image.view.sliced(2, index, 1));
  };
  check_sum(channel(0), channel(2), channel(1));
}

TEST_P(Add, TouchesNothingWhenEmpty) {
  NEEDS_KERNELS(ak_add_op(), AK_F32);
  const Operand row = dense(AK_F32, {5}).fill(random_);
  check_sum(dense(AK_F32, {0, 5}), row, dense(AK_F32, {0, 5}));
  const Tensor nothing(nullptr, AK_F32, {3, 0});
  EXPECT_STREQ(add(context(), nothing, nothing, nothing).variant, "");
}

ON_EVERY_TARGET(Add);

}  // namespace
}  // namespace autokernel::testing
