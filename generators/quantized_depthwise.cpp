#include "generators/quantized.h"
#include "generators/window.h"
#include "schedules/passes/word_dots.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A convolution of bytes in which each channel is a group of its own.
class QuantizedDepthwise : public Generator<QuantizedDepthwise> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};
  GeneratorParam<bool> in_words{"in_words", false};  // The weights then have no zero points.

  Input<Buffer<uint8_t, 4>> input{"input"};
  // (channel in its panel, word, panel). A word is four taps of one column of the window.
  Input<Buffer<uint32_t, 3>> weights{"weights"};
  Input<Buffer<int32_t, 2>> weight_sums{"weight_sums"};
  Input<Buffer<>> residual{"residual"};
  Slide across{"x"}, down{"y"};
  QuantizedEpilogue epilogue;
  Input<int> task_channels{"task_channels"}, task_lines{"task_lines"};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types, 1), 4, residual, output); }

  void generate() {
    in_words ? sum_words() : sum_floats();
    output(c_, x_, y_, n_) = epilogue(sums_(c_, x_, y_, n_), {c_, 0}, residual(c_, x_, y_, n_));
  }

  void schedule() {
    any_strides({weights, weight_sums});
    weights.dim(0).set_stride(1);
    const Expr three = across.size == 3 && across.dilation == 1;
    const Case dense{{input.dim(0).stride(), 1}}, three_lines{dense[0], {down.size, 3}};
    schedule_quantized_depthwise(
        get_pipeline(),
        {staged_,
         taps_,
         sums_,
         output,
         input,
         task_channels,
         task_lines,
         {three && across.stride == 1, three && across.stride == 2},
         in_words ? std::vector<Case>{dense, three_lines} : std::vector<Case>(1, dense)},
        epilogue.terms(output, residual), get_target());
  }

 private:
  static Expr source(const Slide& slide, const Expr& at, const Expr& tap) {
    return at * max(slide.stride, 1) + tap * max(slide.dilation, 1) - slide.pad;
  }

  Expr column_words() const { return (down.size + 3) / 4; }

  Expr word(const Expr& across_tap, const Expr& which) const {
    return weights(c_ % kPanelWidth,
                   within(across_tap * column_words() + which, weights.dim(1).extent()),
                   min(c_ / kPanelWidth, weights.dim(2).extent() - 1));
  }

  RDom once_where(const Expr& condition) const {
    RDom once(0, 1);
    once.where(condition);
    return once;
  }

  Expr byte(const RDom& once, const Expr& y) const {
    return input(within(c_ + once, input.width()), within(x_, input.dim(1).extent()), y, n_);
  }

  Expr is_in_line() const { return c_ < input.width() && x_ >= 0 && x_ < input.dim(1).extent(); }

  // With so few taps, the sums are exact in f32.
  void sum_floats() {
    const Var u("u"), v("v");
    const Expr height = input.dim(2).extent();
    epilogue.define(0, 0);
    staged_(c_, x_, y_, n_) = 0.0F;
    const Expr stored =
        byte(once_where(is_in_line() && y_ >= 0 && y_ < height), within(y_, height));
    staged_(c_, x_, y_, n_) =
        cast<float>(flipped(stored, epilogue.input_flip) - epilogue.input_zero_point());
    const Expr weight = reinterpret<int>(word(u, v / 4) << cast<uint32_t>(24 - v % 4 * 8)) >> 24;
    taps_(c_, u, v) = cast<float>(weight - epilogue.weight_zero_point(c_, 0));
    const RDom tap(0, across.size, 0, down.size, "tap");
    sums_(c_, x_, y_, n_) += staged_(c_, source(across, x_, tap.x), source(down, y_, tap.y), n_) *
                             taps_(c_, tap.x, tap.y);
  }

  // Each input word is four lines' bytes of one pixel, which one dot product takes.
  void sum_words() {
    const Var which("which");
    const int offset = dot_offset(8, get_target());
    epilogue.define(offset, weight_sums(epilogue.n, epilogue.group));
    const Expr height = input.dim(2).extent(),
               zero = cast<uint32_t>(epilogue.input_zero_point() + offset);
    staged_(c_, x_, y_, n_, which) = undef<uint32_t>();
    for (const Expr& is_outside : {x_ < 0, x_ >= input.dim(1).extent()})
      staged_(c_, x_, y_, n_, which) =
          (zero + cast<uint32_t>(once_where(is_outside).x)) * 0x01010101;
    const RDom once = once_where(is_in_line());
    Expr bytes = cast<uint32_t>(0), kept = bytes, toggled = bytes;
    for (int i = 0; i < 4; ++i) {
      const Expr line = source(down, y_, 4 * which + i), is_inside = line >= 0 && line < height;
      const Expr stored = cast<uint32_t>(byte(once, clamp(line, 0, height - 1))) << 8 * i;
      bytes = bytes | (i < 3 ? stored : branch(down.size != 3, stored, cast<uint32_t>(0)));
      kept = kept | select(is_inside, cast<uint32_t>(255), 0) << 8 * i;
      toggled = toggled | select(is_inside, cast<uint32_t>(epilogue.input_flip), zero) << 8 * i;
    }
    staged_(c_, x_, y_, n_, which) = (bytes & kept) ^ toggled;
    const RDom tap(0, across.size, 0, column_words(), "tap");
    sums_(c_, x_, y_, n_) +=
        word_dot(staged_(c_, source(across, x_, tap.x), y_, n_, tap.y), word(tap.x, tap.y), 8);
  }

  const Var c_{"c"}, x_{"x"}, y_{"y"}, n_{"n"};
  Func staged_{"staged"}, taps_{"taps"}, sums_{"sums"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::QuantizedDepthwise, quantized_depthwise)
