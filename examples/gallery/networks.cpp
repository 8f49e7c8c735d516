// Layers of neural networks, as formulas with no schedule.
#include "Halide.h"

namespace {

using namespace Halide;

struct RmsNorm : Generator<RmsNorm> {
  Input<Buffer<float, 2>> input{"input"};
  Input<Buffer<float, 1>> gain{"gain"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), row("row");
    const RDom all(0, input.width());
    Func scale("scale");
    scale(row) = 1 / sqrt(sum(input(all, row) * input(all, row)) / input.width() + 1e-6F);
    output(x, row) = input(x, row) * scale(row) * gain(x);
    gain.dim(0).set_extent(input.width());
  }
};

struct LayerNorm : Generator<LayerNorm> {
  Input<Buffer<float, 2>> input{"input"};
  Input<Buffer<float, 1>> gain{"gain"}, bias{"bias"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), row("row");
    const RDom all(0, input.width());
    Func mean("mean"), centred("centred"), scale("scale");
    mean(row) = sum(input(all, row)) / input.width();
    centred(x, row) = input(x, row) - mean(row);
    scale(row) = 1 / sqrt(sum(centred(all, row) * centred(all, row)) / input.width() + 1e-5F);
    output(x, row) = centred(x, row) * scale(row) * gain(x) + bias(x);
    for (auto* each : {&gain, &bias}) each->dim(0).set_extent(input.width());
  }
};

struct Softmax : Generator<Softmax> {
  Input<Buffer<float, 2>> input{"input"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), row("row");
    const RDom all(0, input.width());
    Func peak("peak"), weight("weight"), total("total");
    peak(row) = maximum(input(all, row));
    weight(x, row) = exp(input(x, row) - peak(row));
    total(row) += weight(all, row);
    output(x, row) = weight(x, row) / total(row);
  }
};

struct GatedGelu : Generator<GatedGelu> {
  Input<Buffer<float, 1>> gate{"gate"}, value{"value"};
  Output<Buffer<float, 1>> output{"output"};

  void generate() {
    const Var i("i");
    const Expr x = gate(i);
    output(i) = 0.5F * x * (1 + tanh(0.7978846F * (x + 0.044715F * x * x * x))) * value(i);
  }
};

struct MatvecI8 : Generator<MatvecI8> {
  Input<Buffer<int8_t, 2>> matrix{"matrix"};
  Input<Buffer<int8_t, 1>> vector{"vector"};
  Output<Buffer<int32_t, 1>> output{"output"};

  void generate() {
    const Var row("row");
    const RDom k(0, matrix.width());
    output(row) += cast<int>(matrix(k, row)) * cast<int>(vector(k));
    vector.dim(0).set_extent(matrix.width());
    output.dim(0).set_extent(matrix.height());
  }
};

struct DenseRelu : Generator<DenseRelu> {
  Input<Buffer<float, 2>> input{"input"}, weights{"weights"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), row("row");
    const RDom k(0, input.width());
    output(x, row) = max(sum(input(k, row) * weights(x, k)), 0);
    weights.dim(1).set_extent(input.width());
    output.dim(0).set_extent(weights.width());
  }
};

// From each query to each point, along the axes.
struct Distances : Generator<Distances> {
  Input<Buffer<float, 2>> queries{"queries"}, points{"points"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var point("point"), query("query");
    const RDom k(0, queries.width());
    output(point, query) = sum(abs(queries(k, query) - points(k, point)));
    points.dim(0).set_extent(queries.width());
    output.dim(0).set_extent(points.height());
  }
};

struct Embed : Generator<Embed> {
  Input<Buffer<float, 2>> table{"table"};
  Input<Buffer<uint8_t, 1>> tokens{"tokens"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x"), place("place");
    const Expr row = min(cast<int>(tokens(place)), table.height() - 1);
    output(x, place) = table(x, row) * sqrt(cast<float>(table.width()));
    output.dim(1).set_extent(tokens.width());
  }
};

struct BestClass : Generator<BestClass> {
  Input<Buffer<float, 2>> scores{"scores"};
  Output<Buffer<int32_t, 1>> output{"output"};

  void generate() {
    const Var row("row");
    const RDom all(0, scores.width());
    output(row) = argmax(scores(all, row))[0];
    output.dim(0).set_extent(scores.height());
  }
};

struct ColumnMeans : Generator<ColumnMeans> {
  Input<Buffer<float, 2>> input{"input"};
  Output<Buffer<float, 1>> output{"output"};

  void generate() {
    const Var x("x");
    const RDom rows(0, input.height());
    output(x) = sum(input(x, rows)) / input.height();
  }
};

}  // namespace

HALIDE_REGISTER_GENERATOR(RmsNorm, row_rms_norm)
HALIDE_REGISTER_GENERATOR(LayerNorm, row_layer_norm)
HALIDE_REGISTER_GENERATOR(Softmax, row_softmax)
HALIDE_REGISTER_GENERATOR(GatedGelu, gated_gelu)
HALIDE_REGISTER_GENERATOR(MatvecI8, matvec_i8)
HALIDE_REGISTER_GENERATOR(DenseRelu, dense_relu)
HALIDE_REGISTER_GENERATOR(Distances, distances)
HALIDE_REGISTER_GENERATOR(Embed, embed)
HALIDE_REGISTER_GENERATOR(BestClass, best_class)
HALIDE_REGISTER_GENERATOR(ColumnMeans, column_means)
