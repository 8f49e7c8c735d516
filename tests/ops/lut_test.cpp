#include "tests/support/references.h"
#include "tests/support/shapes.h"

namespace autokernel::testing {
namespace {

using Lut = OnTarget;

TEST_P(Lut, MatchesTheReferenceForAnyShapeStridesAndChannelAxis) {
  Random random(2);
  for (int round = 0; round < 250 && !HasFailure(); ++round) {
    const auto [from, to] =
        random.pick({std::pair{AK_U8, AK_U8}, {AK_U8, AK_U8}, {AK_U8, AK_F32}, {AK_U16, AK_U16}});
    const Shape shape = any_shape(random);
    const auto rank = static_cast<int>(shape.size());
    const int axis = static_cast<int>(random.between(0, std::max(rank - 1, 0)));
    Shape table_shape{int64_t{1} << from.bits};
    if (rank > 0 && shape[axis] <= (from.bits == 8 ? 200 : 3) && random.one_in(2)) {
      table_shape.insert(table_shape.begin(), shape[axis]);
    }
    const Layout layout = any_layout(random);
    const Operand input = Operand(from, shape, layout, random).fill(random);
    const Operand table = Operand(to, table_shape, any_layout(random), random).fill(random);
    const Operand output =
        same_type(from, to) && random.one_in(3)
            ? input
            : Operand(to, shape, random.one_in(4) ? any_layout(random) : layout, random);
    check_call(
        {ak_lut_op(),
         {input, table},
         output,
         {int_attribute("channel_axis", random.one_in(2) ? axis : axis - std::max(rank, 1))}},
        looked_up(input, table, axis));
  }
  expect_every_kernel_ran(ak_lut_op());
}

TEST_P(Lut, ReachesEveryEntryInPlaceAroundEachVectorAndTaskLength) {
  Random random(3);
  const Operand table = Operand(AK_U8, {256}, Layout::kDense, random).fill(random);
  for (const int64_t length : {63, 64, 65, 95, 96, 127, 128, 129, 300, 32767, 32769, 200001}) {
    int next = 0;
    const Operand data =
        Operand(AK_U8, {length}, Layout::kDense, random).fill([&] { return next++ * 7 % 256; });
    check_call({ak_lut_op(), {data, table}, data}, looked_up(data, table, 0));
  }
}

TEST_P(Lut, PassesSpecialFloatsThrough) {
  Random random(4);
  const Operand table = Operand(AK_F32, {256}, Layout::kDense, random).fill([&] {
    return random.pick<double>({NAN, HUGE_VAL, -0.0, 0x1p-149, 1});
  });
  const Operand input = Operand(AK_U8, {500}, Layout::kDense, random).fill(random);
  check_call({ak_lut_op(), {input, table}, Operand(AK_F32, {500}, Layout::kDense, random)},
             looked_up(input, table, 0));
}

ON_EVERY_TARGET(Lut);

TEST(GammaTable, TruncatesThePowerCurve) {
  const std::vector<uint8_t> bytes = gamma_table<uint8_t>(1.2);
  EXPECT_THAT((std::array{bytes[0], bytes[1], bytes[64], bytes[128], bytes[254], bytes[255]}),
              ::testing::ElementsAre(0, 0, 48, 111, 253, 255));
  const std::vector<uint16_t> words = gamma_table<uint16_t>(2);
  EXPECT_THAT((std::array{words[255], words[256], words[32768], words[65535]}),
              ::testing::ElementsAre(0, 1, 16384, 65535));
}

TEST(GammaTable, RefusesAGammaThatIsNotPositiveAndFinite) {
  for (const double gamma : {0.0, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_REFUSED(gamma_table<uint8_t>(gamma), AK_INVALID_ARGUMENT, "a finite number above 0");
  }
}

}  // namespace
}  // namespace autokernel::testing
