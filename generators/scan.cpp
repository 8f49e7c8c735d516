#include "generators/wide_integers.h"
#include "schedules/contract.h"
#include "schedules/default.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// The running sum or product along dimension 0.
class Scan : public Generator<Scan> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<bool> multiplies{"multiplies", false};

  Input<Buffer<float, 4>> input{"input"};
  Output<Buffer<float, 4>> output{"output"};

  void generate() {
    const Var x("x"), i("i"), j("j"), k("k");
    const RDom later(1, input.width() - 1, "later");
    output(x, i, j, k) = input(x, i, j, k);
    const Expr own = output(later, i, j, k), earlier = output(later - 1, i, j, k);
    output(later, i, j, k) = multiplies ? ieee::mul(own, earlier) : own + earlier;
  }

  void schedule() {
    any_strides({input, output});
    schedule_by_default(get_pipeline(), get_target());
  }
};

// One word of the running sums of integers, in a form that threads can share. A sum of low words
// has carried wherever it is less than its last term.
class WordSums : public Generator<WordSums> {
 public:
  GeneratorParam<std::string> types{"types", "i32"};

  Input<Buffer<int32_t, 4>> low{"low"}, high{"high"}, low_sums{"low_sums"};
  Input<int> writes_high{"writes_high"};
  Output<Buffer<int32_t, 4>> output{"output"};

  void generate() {
    const Var x("x"), i("i"), j("j"), k("k");
    const RDom later(1, low.width() - 1, "later");
    const Expr term = word_of(low(x, i, j, k));
    const Expr carry = one_if(word_of(low_sums(x, i, j, k)) < term);
    Func sums("sums");
    sums(x, i, j, k) = select(writes_high != 0, word_of(high(x, i, j, k)) + carry, term);
    sums(later, i, j, k) += sums(later - 1, i, j, k);
    output(x, i, j, k) = bits_of(sums(x, i, j, k));
  }

  void schedule() {
    any_strides({low, high, low_sums, output});
    DefaultTuning tuning;
    tuning.expects_dense = false;
    schedule_by_default(get_pipeline(), get_target(), tuning);
  }
};

// Any scan of integers, a row to a thread. A launch writes one word of each result.
class IntegerScan : public Generator<IntegerScan> {
 public:
  GeneratorParam<std::string> types{"types", "i32"};

  Input<Buffer<int32_t, 4>> low{"low"}, high{"high"};
  Widening widened{"input"};
  Input<int> function{"function"}, writes_high{"writes_high"};
  Output<Buffer<int32_t, 4>> output{"output"};

  void generate() {
    const Var x("x"), i("i"), j("j"), k("k");
    const RDom later(1, low.width() - 1, "later");
    Func running("running");
    const auto at = [&](const Expr& place) {
      return Words{running(place, i, j, k)[0], running(place, i, j, k)[1]};
    };
    const Words element = widened(low(x, i, j, k), high(x, i, j, k));
    running(x, i, j, k) = {element.low, element.high};
    const Words a = at(later - 1), b = at(later);
    const Expr takes_later = is_less(a, b, widened.is_signed) == (function == 2);
    const Words next =
        either(function == 0, a + b, either(function == 1, a * b, either(takes_later, b, a)));
    running(later, i, j, k) = {next.low, next.high};
    output(x, i, j, k) = bits_of(select(writes_high != 0, at(x).high, at(x).low));
  }

  void schedule() {
    any_strides({low, high, output});
    DefaultTuning tuning;
    tuning.expects_dense = false;
    schedule_by_default(get_pipeline(), get_target(), tuning);
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Scan, scan)
HALIDE_REGISTER_GENERATOR(autokernel::generators::WordSums, word_sums)
HALIDE_REGISTER_GENERATOR(autokernel::generators::IntegerScan, integer_scan)
