// The ops that run a program, and that work on integers.
#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

using Programs = LayerTest;

TEST_P(Programs, MatchTheReferenceForAnyShapeStridesAndBroadcast) {
  repeat(40, [&] {
    const Shape shape = any_shape(random_);
    const Operand x = filled(shape), y = filled(narrowed(shape));
    const Operand flags =
        blank(AK_BOOL, narrowed(shape)).fill([&] { return random_.between(0, 1); });
    const auto rank = static_cast<int>(shape.size());
    std::vector<std::optional<Operand>> inputs(9);
    std::tie(inputs[0], inputs[7], inputs[8]) = std::tie(x, y, flags);
    check_call({ak_elementwise_op(),
                inputs,
                random_.one_in(3) ? x : blank(AK_F32, shape),
                {string_attribute(
                    "program", "multiply x0 20; sin #0; cos x7; where b0 #1 #2; subtract #3 x0")}},
               [&](const Index& at) -> Expected {
                 const double angle = static_cast<float>(x.at(at)) * 20;
                 return {
                     (broadcast_at(flags, at, rank) != 0 ? std::sin(angle)
                                                         : std::cos(broadcast_at(y, at, rank))) -
                         x.at(at),
                     1e-6};
               });
    check_call({ak_elementwise_op(),
                inputs,
                blank(AK_BOOL, shape),
                {string_attribute("program", "less x0 x7; not b0; or #0 #1")}},
               [&](const Index& at) -> Expected {
                 return {x.at(at) < broadcast_at(y, at, rank) || broadcast_at(flags, at, rank) == 0
                             ? 1.0
                             : 0.0};
               });
  });
  expect_every_kernel_ran(ak_elementwise_op(), "f32", "rows");
}

TEST_P(Programs, ThatAreWrongAreRefused) {
  NEEDS_KERNELS(ak_elementwise_op(), AK_F32);
  const Operand x = filled({3});
  for (const char* program : {"", "exp", "exp x1", "exp #0", "cosh x0", "add x0", "add x0 one"}) {
    EXPECT_REFUSED(call(context(), ak_elementwise_op(),
                        {{x.view}, {x.view}, {string_attribute("program", program)}}),
                   AK_INVALID_ARGUMENT, "elementwise: ");
  }
}

TEST_P(Programs, IntegersAreExactInBothWidths) {
  repeat(60, [&] {
    const Shape shape = any_shape(random_);
    const DLDataType type = random_.pick({AK_I32, AK_I64}),
                     other = random_.one_in(3) ? AK_I32 : type;
    const auto up_to = [&](DLDataType own, const Shape& extents, int64_t most) {
      return blank(own, extents).fill([&] {
        return random_.one_in(4) ? 3 : random_.between(-most, most);
      });
    };
    const Operand x = up_to(type, shape, type.bits == 64 ? int64_t{1} << 37 : 1 << 15),
                  y = up_to(other, narrowed(shape), 1 << 15);
    const std::string name = random_.pick(
        {"add", "subtract", "multiply", "maximum", "minimum", "equal", "less", "less_equal"});
    const bool compares = name[0] == 'e' || name[0] == 'l';
    check_call({ak_integer_op(),
                {x, y},
                blank(compares ? AK_BOOL : type, shape),
                {function_named(name.c_str())}},
               [&](const Index& at) -> Expected {
                 const double a = x.at(at), b = broadcast_at(y, at, x.view.rank);
                 if (compares)
                   return {(name != "less" && a == b) || (name != "equal" && a < b) ? 1.0 : 0.0};
                 if (name == "maximum" || name == "minimum")
                   return {name == "maximum" ? std::max(a, b) : std::min(a, b)};
                 return {(name == "add" ? a + b : name == "subtract" ? a - b : a * b) + 0.0};
               });
  });
  expect_every_kernel_ran(ak_integer_op());
}

TEST_P(Programs, DivisionsAndBitsOfIntegersAreThoseOfTheHost) {
  using Function = int64_t (*)(int64_t, int64_t);
  const std::pair<const char*, Function> functions[] = {
      {"quotient", [](int64_t a, int64_t b) { return b != 0 ? a / b : 0; }},
      {"remainder", [](int64_t a, int64_t b) { return b != 0 ? a % b : 0; }},
      {"modulo", [](int64_t a, int64_t b) { return b != 0 ? (a % b + b) % b : 0; }},
      {"bit_and", [](int64_t a, int64_t b) { return a & b; }},
      {"bit_or", [](int64_t a, int64_t b) { return a | b; }},
      {"bit_xor", [](int64_t a, int64_t b) { return a ^ b; }},
      {"shift_right", [](int64_t a, int64_t b) { return a >> (b >= 0 && b < 64 ? b : 63); }}};
  for (const auto& function : functions) {
    for (const DLDataType type : {AK_I32, AK_I64}) {
      const auto any = [&] {
        const int64_t most = int64_t{1} << random_.between(1, type.bits == 64 ? 52 : 30);
        return random_.between(-most, most);
      };
      const Operand x = blank(type, {23, 1}).fill(any), y = blank(type, {37}).fill(any);
      check_call(
          {ak_integer_op(), {x, y}, blank(type, {23, 37}), {function_named(function.first)}},
          [&](const Index& at) {
            return Expected{static_cast<double>(function.second(
                static_cast<int64_t>(x.at({at[0], 0})), static_cast<int64_t>(y.at({at[1]}))))};
          });
    }
  }
}

TEST_P(Programs, LogarithmsAndAnglesAreAccurateAtAnySize) {
  for (const std::string function : {"atan", "log", "log1p", "expm1", "round"}) {
    const Operand x = blank(AK_F32, {700}).fill([&] {
      const int64_t most = function == "expm1" ? -11 : 20;  // Its result must fit.
      return std::ldexp(static_cast<double>(random_.between(-99999, 99999)),
                        static_cast<int>(random_.between(-60, most)));
    });
    const std::string program = function + " x0";
    check_by_reference({ak_elementwise_op(),
                        {x},
                        blank(AK_F32, {700}),
                        {string_attribute("program", program.c_str())}});
  }
}

TEST_P(Programs, ARemainderIsExactForAnyTwoSizes) {
  const auto any = [&] {
    const int64_t digits = random_.one_in(4) ? random_.pick({0x800000, 0x800001, 0xffffff})
                                             : random_.between(0x800000, 0xffffff);
    return std::ldexp(static_cast<double>(digits * random_.pick({-1, 1})),
                      static_cast<int>(random_.between(-120, 104)));
  };
  const Operand x = blank(AK_F32, {5000}).fill(any), y = blank(AK_F32, {5000}).fill(any);
  check_call({ak_elementwise_op(),
              {x, y},
              blank(AK_F32, {5000}),
              {string_attribute("program", "remainder x0 x1")}},
             [&](const Index& at) { return Expected{std::fmod(x.at(at), y.at(at))}; });
}

ON_EVERY_TARGET(Programs);

}  // namespace
}  // namespace autokernel::testing
