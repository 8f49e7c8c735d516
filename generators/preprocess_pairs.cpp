#include "generators/frames.h"
#include "schedules/ops/preprocess.h"

namespace autokernel::generators {

using namespace Halide;

// For a CPU, with two taps at most: copies out the pairs of neighbours that a row of the output
// needs, a word at a time, and then converts and blends those in vectors.
class PreprocessPairs : public Generator<PreprocessPairs> {
 public:
  GeneratorParam<std::string> types{"types", "u8_f32"};
  GeneratorParam<bool> is_yuv{"is_yuv", false}, is_turned{"is_turned", false};

  // Rows of bytes: of pixels; or of Y, and then of U and of V, or of both in turn twice over.
  Input<Buffer<uint8_t, 2>> first{"first"}, second{"second"}, third{"third"};
  Input<int> step{"step"};  // From one pixel to the next, or from one U.
  Input<int> is_v_first{"is_v_first"}, method{"method"};
  Resizing rows{"row"}, columns{"column"};
  YuvMatrix from_yuv;
  Finishing finished;
  Output<Buffer<void, 3>> output{"output"};  // (channel, x, y)

  void configure() { output.set_type(Element::named(types, 1).stored()); }

  void generate() {
    const Var c("c"), x("x"), y("y"), byte("byte"), line("line");
    define_pairs(stages_.columns, x, columns, output.dim(1).extent(),
                 is_yuv ? first.width() : first.width() / step);
    define_pairs(stages_.rows, y, rows, output.dim(2).extent(), first.height());
    const Expr left = bits_of(stages_.columns(x)[0]), top = bits_of(stages_.rows(y)[0]);
    const auto copied = [&](const ImageParam& plane, const Expr& start, int bytes,
                            const Expr& row) {
      return plane(within(start, plane.width() - bytes + 1) + byte % bytes,
                   within(row, plane.height()));
    };
    Func near = stages_.near, far = stages_.far;
    const Expr block = min(left / 2, second.width() / step - 2);
    const auto shift = [&](int column) {
      return cast<uint32_t>(((left + column) / 2 - block) * (8 * step));
    };
    const Expr pair_start = min(left * step, first.width() - 8);
    stages_.starts(x) =
        is_yuv ? Tuple(float_of(block * step), shift(0), shift(1))
               : Tuple(float_of(pair_start), cast<uint64_t>(8 * (left * step - pair_start)));
    const Expr start = bits_of(stages_.starts(x)[0]);
    if (is_yuv) {
      const Expr row = (top + line) / 2;
      near(byte, x, y, line) = copied(first, left, 2, top + line);
      far(byte, x, y, line) = select(step == 2, copied(second, start, 4, row), byte < 2,
                                     copied(second, start, 2, row), copied(third, start, 2, row));
    } else {
      near(byte, x, y, line) = copied(first, start, 8, top + line);
    }

    const auto word = [&](const Func& bytes, int count, int row) {
      std::vector<Expr> all(count);
      for (int i = 0; i < count; ++i) all[i] = bytes(i, x, y, row);
      return cast(UInt(count == 8 ? 64 : 32), concat_bits(all));
    };
    const auto level = [](const Expr& bits, const Expr& place) {
      return cast<float>(cast<int>((bits >> cast<uint32_t>(8 * place)) & 255));
    };
    const auto colour = [&](int column, int row) -> Colour {
      if (!is_yuv) {
        const Expr both = word(near, 8, row) >> stages_.starts(x)[1];
        const Expr bits = cast<uint32_t>(both >> cast<uint64_t>(8 * column * step));
        return {level(bits, 0), level(bits, 1), level(bits, 2)};
      }
      const Expr chroma = word(far, 4, row) >> stages_.starts(x)[1 + column];
      const Expr v = select(step == 2, 1 - is_v_first, 2);
      return from_yuv(
          {level(word(near, 2, row), column), level(chroma, is_v_first), level(chroma, v)});
    };
    Colour sum{0.0F, 0.0F, 0.0F};
    for (int i = 0; i < 4; ++i) {
      const Expr weight = stages_.columns(x)[1 + i % 2] * stages_.rows(y)[1 + i / 2];
      const Colour tap = colour(i % 2, i / 2);
      for (int channel = 0; channel < 3; ++channel) sum[channel] += weight * tap[channel];
    }
    stages_.resized(x, y) = Tuple(sum[0], sum[1], sum[2]);
    const FuncRef resized = stages_.resized(x, y);
    output(c, x, y) =
        finished({resized[0], resized[1], resized[2]}, c, Element::named(types, 1), get_target());
  }

  void schedule() {
    schedule_frame_pairs(get_pipeline(), stages_, {first, second, third},
                         is_yuv ? step == 2 : Expr(), is_turned, get_target());
  }

 private:
  // The first of two neighbours that hold both taps, and their weights. Halide would clamp each
  // read of an integer whose range it knows, so these tables hold such numbers as floats' bits.
  void define_pairs(const Func& pairs, const Var& at, const Resizing& axis, const Expr& outputs,
                    const Expr& pixels) const {
    const auto a = axis.tap(0, at, outputs, method), b = axis.tap(1, at, outputs, method);
    const Expr start = min(a.place, b.place, pixels - 2);
    const auto weight = [&](const Expr& place) {
      return select(a.place == place, a.weight, 0) + select(b.place == place, b.weight, 0);
    };
    pairs(at) = Tuple(float_of(start), weight(start), weight(start + 1));
  }

  FramePairs stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::PreprocessPairs, preprocess_pairs)
