#include "generators/conversions.h"
#include "generators/pointwise.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// z = function(x, y) of 64-bit integers, in 32-bit words. A launch writes one word of each result.
class Integer : public Pointwise<Integer> {
 public:
  Input<Buffer<int32_t, kPointwiseRank>> x_low{"x_low"}, x_high{"x_high"};
  Input<Buffer<int32_t, kPointwiseRank>> y_low{"y_low"}, y_high{"y_high"};
  Input<int> x_is_wide{"x_is_wide"}, y_is_wide{"y_is_wide"};
  Input<int> function{"function"}, writes_high{"writes_high"};
  Output<Buffer<void, kPointwiseRank>> z{"z"};

  void configure() { z.set_type(Element::named(types, 1).stored()); }

  void generate() {
    const Words x{word_of(x_low(at)), word_of(select(x_is_wide != 0, x_high(at), x_low(at) >> 31))};
    const Words y{word_of(y_low(at)), word_of(select(y_is_wide != 0, y_high(at), y_low(at) >> 31))};
    const Expr equal = x.low == y.low && x.high == y.high;
    const Expr less = bits_of(x.high) < bits_of(y.high) || (x.high == y.high && x.low < y.low);
    const auto word = [&](const Expr& low, const Expr& high) {
      return select(writes_high != 0, high, low);
    };
    const Expr of_x = word(x.low, x.high), of_y = word(y.low, y.high);
    z(at) = cast(z.type(),
                 one_of(function, contract::kInteger,
                        {{"add", word(x.low + y.low, x.high + y.high + one_if(~x.low < y.low))},
                         {"subtract", word(x.low - y.low, x.high - y.high - one_if(x.low < y.low))},
                         {"multiply", word(x.low * y.low, high_product(x.low, y.low) +
                                                              x.low * y.high + x.high * y.low)},
                         {"maximum", select(less, of_y, of_x)},
                         {"minimum", select(less, of_x, of_y)},
                         {"equal", one_if(equal)},
                         {"less", one_if(less)},
                         {"less_equal", one_if(less || equal)}}));
  }

  void schedule() { schedule_points(z, {x_low, x_high, y_low, y_high}, false); }

 private:
  static Expr high_product(const Expr& a, const Expr& b) {
    const Expr middle = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
    const Expr other = (a & 0xffff) * (b >> 16) + (middle & 0xffff);
    return (a >> 16) * (b >> 16) + (middle >> 16) + (other >> 16);
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Integer, integer)
