#include "generators/stored.h"
#include "schedules/elements.h"
#include "schedules/functions.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// The sum, the maximum or the minimum over the input's first four dimensions.
class Reduce : public Generator<Reduce> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<bool> across{"across", false};  // Neighbours in memory have different outputs.

  Input<Buffer<>> input{"input"};
  Input<Buffer<>> earlier{"earlier"};  // What other launches have reduced, if `goes_on`.
  Input<int> length{"length"}, rows{"rows"}, planes{"planes"}, blocks{"blocks"};
  Input<int> takes_maximum{"takes_maximum"}, goes_on{"goes_on"};
  Input<int> sign{"sign"};  // The sign bit for a minimum, which is the maximum of the negated.
  Input<float> start{"start"}, divisor{"divisor"};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types), 7, input);
    declare(Element::named(types), 3, earlier, output);
  }

  void generate() {
    const StoredFloats floats(types, get_target());

    const std::vector<Var> at = coordinates(3);
    const auto combine = [&](const Expr& a, const Expr& b) {
      return choose(takes_maximum != 0, maximum(a, b), ieee::add(a, b));
    };
    const auto with_sign = [&](const Expr& x) { return float_of(bits_of(x) ^ sign); };
    const Reduction reduction{start, combine, takes_maximum == 0};
    const auto term = [&](std::vector<Expr> place) {
      place.insert(place.end(), at.begin(), at.end());
      return with_sign(floats.read(input(place)));
    };
    rows_ = std::make_unique<RowReductions>(at, length, std::vector<Expr>{rows, planes, blocks},
                                            get_target());
    if (across) {
      const RDom k(0, length, 0, rows, 0, planes, 0, blocks, "k");
      total_(at) = start;
      total_(at) = combine(total_(at), term({k.x, k.y, k.z, k.w}));
    } else {
      total_ = rows_->reduce("total", reduction, term);
    }
    const Expr all = with_sign(
        choose(goes_on != 0, combine(with_sign(floats.read(earlier(at))), total_(at)), total_(at)));
    output(at) = floats.written(choose(ieee::equal(divisor, 1.0F), all, ieee::div(all, divisor)));
  }

  void schedule() {
    any_strides({input, earlier});
    if (across) {
      schedule_across(get_pipeline(), output, total_, takes_maximum == 0, get_target());
    } else {
      rows_->schedule(get_pipeline(), output, input);
    }
  }

 private:
  std::unique_ptr<RowReductions> rows_;
  Func total_{"total"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Reduce, reduce)
