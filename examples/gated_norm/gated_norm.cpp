#include "Halide.h"

using namespace Halide;

// The RMS norm of rows that SiLU has gated, as in Mamba-2.
struct GatedNorm : Generator<GatedNorm> {
  Input<Buffer<float, 2>> input{"input"}, gate{"gate"};
  Input<Buffer<float, 1>> weight{"weight"};
  Input<float> epsilon{"epsilon", 1e-5F};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), y("y");
    const RDom column(0, input.width());
    Func gated("gated"), scale("scale");
    gated(x, y) = input(x, y) * gate(x, y) / (1 + exp(-gate(x, y)));
    scale(y) = 1 / sqrt(sum(gated(column, y) * gated(column, y)) / input.width() + epsilon);
    output(x, y) = gated(x, y) * scale(y) * weight(x);
  }
};

HALIDE_REGISTER_GENERATOR(GatedNorm, gated_norm)
