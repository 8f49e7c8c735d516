#include "schedules/ops/conv_winograd.h"

#include "generators/epilogue.h"
#include "generators/toom_cook.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A 3 by 3 convolution of stride 1, in tiles of `side` by `side` outputs. Once transformed, a tile
// takes (side + 2)^2 products for each channel and filter, in place of 9 side^2.
//
// The transforms mix a tile's pixels. A tile in which that would show, such as one at the edge of a
// hole or with a NaN, is convolved directly instead.
class Winograd : public Generator<Winograd> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> side{"side", 4}, tile_columns{"tile_columns", 0};

  Input<Buffer<float, 4>> input{"input"};      // (channel, x, y, image)
  Input<Buffer<float, 6>> weights{"weights"};  // From winograd_pack.
  Input<Buffer<float, 1>> gains{"gains"};      // Each channel's largest weight.
  Input<Buffer<float, 4>> residual{"residual"};
  Input<int> pad_x{"pad_x"}, pad_y{"pad_y"};
  Epilogue epilogue;
  Input<int> round_tiles{"round_tiles"}, task_tiles{"task_tiles"};
  Input<float> spread{"spread"};  // How many times a window's energy its tile may have.
  Output<Buffer<float, 4>> output{"output"};

  void configure() { epilogue.declare(Element::named(types), 1); }

  void generate() {
    const ToomCook transform(side);
    const Var c("c"), f("f"), a("a"), b("b"), t("t");
    const int step = side;
    const Expr across = (output.dim(1).extent() + step - 1) / step;
    const Expr down = (output.dim(2).extent() + step - 1) / step;
    const auto left = [&](const Expr& tile) {
      return (tile - quotient(tile, across) * across) * step;
    };
    const auto image = [&](const Expr& tile) { return quotient(quotient(tile, across), down); };
    const auto top = [&](const Expr& tile) {
      return (quotient(tile, across) - image(tile) * down) * step;
    };
    const auto source = [&](const Expr& channel, const Expr& u, const Expr& v) -> Pixel {
      return {channel, left(t) + u - pad_x, top(t) + v - pad_y, image(t)};
    };

    auto& [columns, patches, sums, rows, tiles, sizes, is_even, window, taps, direct, pixel] =
        stages_;

    columns(c, a, b, t) =
        transform.of_pixels(b, [&](int v) { return pixel_or_zero(source(c, a, v)); });
    patches(c, a, b, t) =
        transform.of_pixels(a, [&](int u) { return stages_.columns(c, u, b, t); });
    const RDom k(0, input.width(), "k");
    sums(f, a, b, t) += patches(k, a, b, t) * transformed_weight(weights, f, k, a, b);
    rows(f, a, b, t) = transform.to_outputs(b, [&](int v) { return stages_.sums(f, a, v, t); });
    tiles(f, a, b, t) = transform.to_outputs(a, [&](int u) { return stages_.rows(f, u, b, t); });

    judge_tiles(source, t);
    window(c, a, b, t) = pixel_or_zero(source(c, a, b));
    taps(f, a, b, c) = transform.to_taps(a, [&](int u) {
      return transform.to_taps(b, [&](int v) { return transformed_weight(weights, f, c, u, v); });
    });
    const RDom channel(0, input.width(), "direct_channel");
    Expr terms = 0.0F;
    for (int tap = 0; tap < 9; ++tap)
      terms += window(channel, a + tap % 3, b + tap / 3, t) * taps(f, tap % 3, tap / 3, channel);
    direct(f, a, b, t) += terms;

    pixel = RDom(0, step, 0, step, 0, across * down * output.dim(3).extent(), "pixel");
    const Expr x = left(pixel.z) + pixel.x, y = top(pixel.z) + pixel.y;
    pixel.where(x < output.dim(1).extent() && y < output.dim(2).extent());
    const std::vector<Expr> at{f, within(x, output.dim(1).extent()),
                               within(y, output.dim(2).extent()),
                               within(image(pixel.z), output.dim(3).extent())};
    const Expr sum = branch(is_even(pixel.z) != 0, tiles(f, pixel.x, pixel.y, pixel.z),
                            direct(f, pixel.x, pixel.y, pixel.z));
    output(f, a, b, t) = undef<float>();
    output(at) = epilogue(sum, {f}, residual(at), get_target());
  }

  void schedule() {
    any_strides({input, gains, residual});
    any_strides(epilogue.vectors());
    gains.dim(0).set_stride(1);
    schedule_winograd(get_pipeline(), stages_, output, weights,
                      {side, round_tiles, task_tiles, tile_columns}, get_target());
  }

 private:
  struct Pixel {
    Expr c, x, y, image;
  };

  Expr column_of(const Pixel& at) const { return clamp(at.x, 0, input.dim(1).extent() - 1); }
  Expr row_of(const Pixel& at) const { return clamp(at.y, 0, input.dim(2).extent() - 1); }

  Expr nearest_pixel(const Pixel& at) const {
    return input(at.c, column_of(at), row_of(at), within(at.image, input.dim(3).extent()));
  }

  Expr pixel_or_zero(const Pixel& at) const {
    return select(at.x == column_of(at) && at.y == row_of(at), nearest_pixel(at), 0.0F);
  }

  // With a side of 2, an output mixes only the pixels of its window, so they need only be far from
  // overflow. With 4 it mixes them all, so none may outweigh any window. Each window holds one of
  // the four central pixels.
  template <class Source>
  void judge_tiles(const Source& source, const Var& t) {
    const RDom c(0, input.width(), "judged_channel");
    const int points = side + 2;
    Expr bits = 0;
    for (int i = 0; i < points * points; ++i)
      bits = max(bits, magnitude_bits(nearest_pixel(source(c, i % points, i / points))));
    const auto energy = [&](const Expr& value) { return (value * gains(c)) * (value * gains(c)); };
    std::vector<Expr> measures{float_of(bits)};
    if (side > 2) measures.push_back(energy(float_of(bits)));
    for (int i = 0; i < 4 && side > 2; ++i)
      measures.push_back(energy(nearest_pixel(source(c, 2 + i % 2, 2 + i / 2))));
    const Var which("which");
    const Func sizes = stages_.sizes;
    sizes(which, t) += mux(which, measures);

    // As bits, NaN is larger than any number.
    const auto size = [&](int index) { return magnitude_bits(sizes(index, t)); };
    Expr is_even = size(0) < bits_of(1e30F);
    if (side > 2) {
      const Expr least = min(size(2), size(3), size(4), size(5));
      is_even = size(0) == 0 || (is_even && size(1) < bits_of(1e30F) && least > bits_of(1e-30F) &&
                                 size(1) <= bits_of(ieee::mul(float_of(least), spread)));
    }
    stages_.is_even(t) = cast<int>(is_even);
  }

  WinogradStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Winograd, winograd)
