#include "Halide.h"

using namespace Halide;

// The algorithm alone. With no schedule here, each back end gets the default one.
class BoxBlur : public Generator<BoxBlur> {
 public:
  Input<Buffer<float, 2>> image{"image"};
  Input<int> radius{"radius", 1, 0, 64};
  Output<Buffer<float, 2>> blurred{"blurred"};

  void generate() {
    const Var x("x"), y("y");
    const RDom offset(-radius, 2 * radius + 1);
    const Func padded = BoundaryConditions::repeat_edge(image);
    Func rows("rows");
    rows(x, y) = sum(padded(x + offset, y));
    blurred(x, y) = sum(rows(x, y + offset)) / ((2 * radius + 1) * (2 * radius + 1));
  }
};

HALIDE_REGISTER_GENERATOR(BoxBlur, box_blur)
