// Image processing, as formulas with no schedule. A colour image's dimension 0 is its channels.
#include "Halide.h"

namespace {

using namespace Halide;

struct SharpenPixels : Generator<SharpenPixels> {
  Input<Buffer<uint8_t, 3>> image{"image"};
  Output<Buffer<uint8_t, 3>> output{"output"};

  void generate() {
    const Var c("c"), x("x"), y("y");
    const Func padded =
        BoundaryConditions::repeat_edge(image, {{}, {0, image.height()}, {0, image.channels()}});
    Func wide("wide");
    wide(c, x, y) = cast<int16_t>(padded(c, x, y));
    const Expr around =
        wide(c, x - 1, y) + wide(c, x + 1, y) + wide(c, x, y - 1) + wide(c, x, y + 1);
    output(c, x, y) = saturating_cast<uint8_t>(2 * wide(c, x, y) - around / 4);
  }
};

struct Grey : Generator<Grey> {
  Input<Buffer<uint8_t, 3>> image{"image"};
  Output<Buffer<uint8_t, 2>> output{"output"};

  void generate() {
    const Var x("x"), y("y");
    const auto channel = [&](int c) { return cast<uint16_t>(image(c, x, y)); };
    output(x, y) = cast<uint8_t>((77 * channel(0) + 150 * channel(1) + 29 * channel(2)) >> 8);
    output.dim(0).set_extent(image.dim(1).extent()).dim(1).set_extent(image.dim(2).extent());
  }
};

// Harris's response: gradients, their products, and sums of those over 3 x 3.
struct Corners : Generator<Corners> {
  Input<Buffer<float, 2>> image{"image"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), y("y");
    const Func in = BoundaryConditions::repeat_edge(image);
    Func dx("dx"), dy("dy"), xx("xx"), yy("yy"), xy("xy");
    dx(x, y) = in(x + 1, y - 1) - in(x - 1, y - 1) + 2 * (in(x + 1, y) - in(x - 1, y)) +
               in(x + 1, y + 1) - in(x - 1, y + 1);
    dy(x, y) = in(x - 1, y + 1) - in(x - 1, y - 1) + 2 * (in(x, y + 1) - in(x, y - 1)) +
               in(x + 1, y + 1) - in(x + 1, y - 1);
    xx(x, y) = dx(x, y) * dx(x, y);
    yy(x, y) = dy(x, y) * dy(x, y);
    xy(x, y) = dx(x, y) * dy(x, y);
    const RDom near(-1, 3, -1, 3);
    const auto summed = [&](const Func& f) { return sum(f(x + near.x, y + near.y)); };
    const Expr a = summed(xx), b = summed(yy), c = summed(xy);
    output(x, y) = a * b - c * c - 0.04F * (a + b) * (a + b);
  }
};

struct QuarterTurn : Generator<QuarterTurn> {
  Input<Buffer<float, 2>> image{"image"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), y("y");
    output(x, y) = image(y, image.height() - 1 - x);
    output.dim(0).set_extent(image.height()).dim(1).set_extent(image.width());
  }
};

// A histogram, a scan and a look-up.
struct Equalize : Generator<Equalize> {
  Input<Buffer<uint8_t, 2>> image{"image"};
  Output<Buffer<uint8_t, 2>> output{"output"};

  void generate() {
    const Var x("x"), y("y"), level("level");
    const RDom pixel(0, image.width(), 0, image.height()), step(1, 255);
    Func counts("counts"), below("below"), table("table");
    counts(level) = 0;
    counts(cast<int>(image(pixel.x, pixel.y))) += 1;
    below(level) = counts(level);
    below(step) += below(step - 1);
    table(level) = cast<uint8_t>(below(level) * (255.0F / image.width() / image.height()));
    output(x, y) = table(cast<int>(image(x, y)));
  }
};

// To three quarters of each side.
struct Bilinear : Generator<Bilinear> {
  Input<Buffer<float, 2>> image{"image"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), y("y");
    const Func in = BoundaryConditions::repeat_edge(image);
    const Expr u = (x + 0.5F) * (4.0F / 3) - 0.5F, v = (y + 0.5F) * (4.0F / 3) - 0.5F;
    const Expr left = cast<int>(u), top = cast<int>(v);
    const auto row = [&](const Expr& at) { return lerp(in(left, at), in(left + 1, at), u - left); };
    output(x, y) = lerp(row(top), row(top + 1), v - top);
    output.dim(0).set_extent(image.width() * 3 / 4).dim(1).set_extent(image.height() * 3 / 4);
  }
};

}  // namespace

HALIDE_REGISTER_GENERATOR(SharpenPixels, sharpen_pixels)
HALIDE_REGISTER_GENERATOR(Grey, grey)
HALIDE_REGISTER_GENERATOR(Corners, corners)
HALIDE_REGISTER_GENERATOR(QuarterTurn, quarter_turn)
HALIDE_REGISTER_GENERATOR(Equalize, equalize)
HALIDE_REGISTER_GENERATOR(Bilinear, bilinear)
