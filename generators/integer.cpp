#include "generators/pointwise.h"
#include "generators/wide_integers.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// z = function(x, y) of 64-bit integers, in 32-bit words. A launch writes one word of each result.
class Integer : public Pointwise<Integer> {
 public:
  Input<Buffer<int32_t, kPointwiseRank>> x_low{"x_low"}, x_high{"x_high"};
  Input<Buffer<int32_t, kPointwiseRank>> y_low{"y_low"}, y_high{"y_high"};
  Widening of_x{"x"}, of_y{"y"};
  Input<int> function{"function"}, writes_high{"writes_high"};
  Output<Buffer<void, kPointwiseRank>> z{"z"};

  void configure() { z.set_type(Element::named(types, 1).stored()); }

  void generate() {
    const Words x = of_x(x_low(at), x_high(at)), y = of_y(y_low(at), y_high(at));
    const Expr is_signed = of_x.is_signed, less = is_less(x, y, is_signed);
    const auto word = [&](const Words& each) {
      return select(writes_high != 0, each.high, each.low);
    };
    const auto [quotient, rest] = divided(x, y, is_signed);
    const Expr has_other_sign =
        is_signed != 0 && (rest.low | rest.high) != 0 && bits_of(rest.high ^ y.high) < 0;
    const Expr division =
        word(either(function == kQuotient, quotient,
                    either(function == kModulo && has_other_sign, rest + y, rest)));
    std::map<std::string, Expr> formulas{{"equal", one_if(is_equal(x, y))},
                                         {"less", one_if(less)},
                                         {"less_equal", one_if(less || is_equal(x, y))}};
    if (z.type().bits() > 8) {
      formulas = {{"add", word(x + y)},
                  {"subtract", word(x - y)},
                  {"multiply", word(x * y)},
                  {"maximum", word(either(less, y, x))},
                  {"minimum", word(either(less, x, y))},
                  {"bit_and", word(x) & word(y)},
                  {"bit_or", word(x) | word(y)},
                  {"bit_xor", word(x) ^ word(y)},
                  {"shift_left", word(shifted_left(x, y))},
                  {"shift_right", word(shifted_right(x, y, is_signed))}};
    }
    const Expr others = one_of(function, contract::kInteger, formulas);
    z(at) = cast(z.type(),
                 z.type().bits() > 8 ? branch(function >= kQuotient, division, others) : others);
  }

  void schedule() { schedule_points(z, {x_low, x_high, y_low, y_high}, false); }

 private:
  // The three divisions share their code.
  static constexpr int kQuotient = contract::kFirstIntegerComparison - 3, kModulo = kQuotient + 2;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Integer, integer)
