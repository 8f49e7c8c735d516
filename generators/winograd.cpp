#include "schedules/winograd.h"

#include "generators/conv_ending.h"
#include "generators/toom_cook.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A 3 by 3 convolution of stride 1, in tiles of `side` by `side` outputs. Once transformed, a tile
// takes (side + 2)^2 products for each channel and filter, in place of 9 side^2.
class Winograd : public Generator<Winograd> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> side{"side", 4};

  Input<Buffer<float, 4>> input{"input"};      // (channel, x, y, image)
  Input<Buffer<float, 6>> weights{"weights"};  // From winograd_pack.
  Input<Buffer<float, 1>> bias{"bias"};
  Input<Buffer<float, 4>> residual{"residual"};
  Input<int> pad_x{"pad_x"}, pad_y{"pad_y"};
  ConvEnding ending;
  Input<int> round_tiles{"round_tiles"}, task_tiles{"task_tiles"};
  Output<Buffer<float, 4>> output{"output"};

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
    auto& [columns, patches, sums, rows, tiles, pixel] = stages_;

    columns(c, a, b, t) = transform.of_pixels(b, [&](int v) {
      return pixel_or_zero(c, left(t) + a - pad_x, top(t) + v - pad_y, image(t));
    });
    patches(c, a, b, t) =
        transform.of_pixels(a, [&](int u) { return stages_.columns(c, u, b, t); });
    const RDom k(0, input.width(), "k");
    sums(f, a, b, t) += patches(k, a, b, t) * transformed_weight(weights, f, k, a, b);
    rows(f, a, b, t) = transform.to_outputs(b, [&](int v) { return stages_.sums(f, a, v, t); });
    tiles(f, a, b, t) = transform.to_outputs(a, [&](int u) { return stages_.rows(f, u, b, t); });

    pixel = RDom(0, step, 0, step, 0, across * down * output.dim(3).extent(), "pixel");
    const Expr x = left(pixel.z) + pixel.x, y = top(pixel.z) + pixel.y;
    pixel.where(x < output.dim(1).extent() && y < output.dim(2).extent());
    const std::vector<Expr> at{f, within(x, output.dim(1).extent()),
                               within(y, output.dim(2).extent()),
                               within(image(pixel.z), output.dim(3).extent())};
    output(f, a, b, t) = undef<float>();
    output(at) = ending(tiles(f, pixel.x, pixel.y, pixel.z), bias(f), residual(at));
  }

  void schedule() {
    any_strides({input, bias, residual});
    schedule_winograd(get_pipeline(), stages_, output, weights, {side, round_tiles, task_tiles},
                      get_target());
  }

 private:
  Expr pixel_or_zero(const Expr& c, const Expr& x, const Expr& y, const Expr& image) const {
    const Expr column = clamp(x, 0, input.dim(1).extent() - 1),
               row = clamp(y, 0, input.dim(2).extent() - 1);
    return select(x == column && y == row,
                  input(c, column, row, within(image, input.dim(3).extent())), 0.0F);
  }

  WinogradStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Winograd, winograd)
