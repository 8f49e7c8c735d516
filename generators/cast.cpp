#include "generators/conversions.h"
#include "generators/pointwise.h"
#include "schedules/contract.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Converts f32 to another type, or another type to f32. A 64-bit element is two words: both are
// read at once, and each is written by a launch of its own.
class Cast : public Pointwise<Cast> {
 public:
  Input<Buffer<>> input{"input"}, high_words{"high_words"};
  Input<int> format{"format"};
  Input<int> writes_high{"writes_high"};
  // An integer output's least value, the first past its range, and the word that stands for those.
  Input<float> least{"least"}, limit{"limit"};
  Input<int> saturated{"saturated"};
  Input<float> nan_as{"nan_as"};  // What an integer output makes of NaN.
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types, 0), kPointwiseRank, input, high_words);
    declare(Element::named(types, 1), kPointwiseRank, output);
  }

  void generate() {
    output(at) = input.type().is_float() ? from_f32(input(at)) : to_f32(input(at));
  }
  void schedule() { schedule_points(output, {input, high_words}, false); }

 private:
  using Format = contract::Format;

  Expr by_format(const std::map<Format, Expr>& formulas) const {
    Expr result = Internal::make_zero(formulas.begin()->second.type());
    for (const auto& [each, formula] : formulas)
      result = branch(format == static_cast<int>(each), formula, result);
    return result;
  }

  Expr to_f32(const Expr& stored) const {
    const int bits = stored.type().bits();
    const Expr word = reinterpret(UInt(bits), stored);
    std::map<Format, Expr> formulas{{Format::kUnsigned, cast<float>(word)},
                                    {Format::kSigned, cast<float>(reinterpret(Int(bits), word))}};
    if (bits == 8) {
      formulas[Format::kBool] = select(word != 0, 1.0F, 0.0F);
    } else if (bits == 16) {
      formulas[Format::kHalf] = Element::named("f16").widened(word, get_target());
      formulas[Format::kBFloat] = Element::named("bf16").widened(word, get_target());
    } else {
      const Words words{word, reinterpret<uint32_t>(high_words(at))};
      formulas[Format::kUnsignedPair] = f32_of_unsigned(words);
      formulas[Format::kSignedPair] = f32_of_signed(words);
      formulas[Format::kDouble] = f32_of_double(words);
    }
    return by_format(formulas);
  }

  Expr from_f32(const Expr& x) const {
    const Type type = output.type();
    const auto one_word = [&](const Words& words) {
      return cast(type,
                  type.bits() < 32 ? words.low : select(writes_high != 0, words.high, words.low));
    };
    const Expr fits = ieee::less(x, limit);
    const Expr within = choose(fits, choose(ieee::less(x, least), least, x), nan_as);
    const Expr integer =
        select(fits || holds_nan(x), one_word(truncated(within)), cast(type, saturated));
    std::map<Format, Expr> formulas{{Format::kSigned, integer}};
    if (type.bits() == 8) {
      formulas[Format::kBool] = cast(type, select(magnitude_bits(x) != 0, 1, 0));
    } else if (type.bits() == 16) {
      formulas[Format::kHalf] = Element::named("f16").narrowed(x, get_target());
      formulas[Format::kBFloat] = Element::named("bf16").narrowed(x, get_target());
    } else {
      formulas[Format::kDouble] = one_word(double_of(x));
    }
    return by_format(formulas);
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Cast, cast)
