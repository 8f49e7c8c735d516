// Ops as users write them: a generator and nothing else.
#include "Halide.h"
#include "schedules/elements.h"
#include "schedules/elementwise.h"
#include "schedules/passes/async_staging.h"
#include "schedules/passes/registers.h"

namespace {

using namespace Halide;
namespace steps = autokernel::schedules;

// Elementwise, with open types and no schedule.
struct Mix : Generator<Mix> {
  Input<Buffer<void, 1>> x{"x"}, y{"y"};
  Input<float> weight{"weight", 0.25F, 0, 1};
  Output<Buffer<void, 1>> z{"z"};

  void generate() {
    const Var i;
    z(i) = cast(x.type(), x(i) * (1 - weight) + y(i) * weight);
  }
};

// Two stages, so the first needs a temporary.
struct Smooth : Generator<Smooth> {
  Input<Buffer<uint8_t, 3>> image{"image"};
  Output<Buffer<uint16_t, 3>> sums{"sums"};

  void generate() {
    const Var x, y, c;
    const Func padded = BoundaryConditions::repeat_edge(image);
    Func rows("rows");
    rows(x, y, c) = cast<uint16_t>(padded(x - 1, y, c)) + padded(x, y, c) + padded(x + 1, y, c);
    sums(x, y, c) = rows(x, y - 1, c) + rows(x, y, c) + rows(x, y + 1, c);
  }
};

// A shape rule of its own, and autoschedulers.
struct Product : Generator<Product> {
  Input<Buffer<float, 2>> a{"a"}, b{"b"};
  Output<Buffer<float, 2>> c{"c"};

  void generate() {
    const Var x("x"), y("y");
    const RDom k(0, a.width());
    Func total("total");
    total(x, y) += a(k, y) * b(x, k);
    c(x, y) = total(x, y);
    b.dim(1).set_extent(a.width());
    c.dim(0).set_extent(b.width()).dim(1).set_extent(a.height());
    for (auto* input : {&a, &b}) input->set_estimates({{0, 128}, {0, 128}});
    c.set_estimates({{0, 128}, {0, 128}});
  }
};

// A scatter, a full reduction and two outputs.
struct Census : Generator<Census> {
  Input<Buffer<uint8_t, 1>> values{"values"};
  Output<Buffer<int32_t, 1>> counts{"counts"};
  Output<Buffer<int32_t, 0>> total{"total"};

  void generate() {
    const Var bin;
    const RDom all(0, values.width());
    counts(bin) = 0;
    counts(cast<int>(values(all)) / 16) += 1;
    total() = sum(cast<int>(values(all)));
    counts.bound(bin, 0, 16);
  }
};

// An ordinary Halide schedule, which needs dense rows of some width, and has no GPU half.
struct Slope : Generator<Slope> {
  Input<Buffer<int32_t, 2>> heights{"heights"};
  Input<int> reach{"reach", 1};
  Output<Buffer<int32_t, 2>> slopes{"slopes"};

  void generate() {
    const Var x("x"), y("y");
    slopes(x, y) = heights(x + reach, y) / 2 - heights(x, y) / 2;
    slopes.dim(0).set_extent(heights.width() - 1);
    slopes.vectorize(x, 16).parallel(y);
  }
};

// A crop of the first row, and a stride that is computed. Neither reads index 0.
struct Thumbnail : Generator<Thumbnail> {
  Input<Buffer<int16_t, 2>> image{"image"};
  Output<Buffer<int16_t, 2>> small{"small"};

  void generate() {
    const Var x, y;
    small(x, y) = image((2 * x + 1) * image.width() / 16, y + 1);
    small.dim(0).set_extent(8).dim(1).set_extent(image.height() - 1);
  }
};

// Our own steps, and half precision.
struct Square : Generator<Square> {
  GeneratorParam<std::string> types{"types", "f32"};
  Input<Buffer<>> x{"x"};
  Output<Buffer<>> y{"y"};

  void configure() { steps::declare(steps::Element::named(types), 2, x, y); }
  void generate() {
    const auto element = steps::Element::named(types);
    const std::vector<Var> at = steps::coordinates(2);
    const Expr value = element.widened(x(at), get_target());
    y(at) = element.narrowed(value * value, get_target());
  }
  void schedule() { steps::schedule_elementwise(get_pipeline(), {y, {x}}, get_target()); }
};

// Asynchronous staging, read by ordinary loads.
struct ColumnSums : Generator<ColumnSums> {
  Input<Buffer<float, 2>> matrix{"matrix"};
  Output<Buffer<float, 1>> sums{"sums"};

  void generate() {
    const Var x("x"), y("y"), block("block"), thread("thread"), lane("lane");
    const RDom row(0, 4, 0, (matrix.height() + 3) / 4, "row");
    Func rows("rows"), total("total");
    rows(x, y) = select(y < matrix.height(), matrix(x, clamp(y, 0, matrix.height() - 1)), 0.0F);
    total(x) += rows(x, row.y * 4 + row.x);
    sums(x) = total(x);
    if (!get_target().has_feature(Target::CUDA)) return;

    steps::any_strides({matrix, sums});
    steps::whole_vectors(matrix, 0, 4);
    sums.gpu_tile(x, block, thread, 64, TailStrategy::RoundUp);
    total.compute_at(sums, block).store_in(MemoryType::Register).gpu_threads(x);
    total.update().reorder(row.x, x, row.y).gpu_threads(x);
    rows.compute_at(total, row.y)
        .store_in(MemoryType::Register)
        .split(x, x, lane, 4)
        .vectorize(lane)
        .fuse(x, y, thread)
        .gpu_threads(thread);
    steps::keep_each_threads_share(get_pipeline(), total.name());
    steps::stage_asynchronously(get_pipeline(), {{rows.name()}, row.y.name(), 3, true});
  }
};

// Its schedule has a pass that changes the result.
struct Miscompiled : Generator<Miscompiled> {
  Input<Buffer<float, 1>> x{"x"};
  Output<Buffer<float, 1>> y{"y"};

  void generate() {
    const Var i;
    y(i) = x(i) + 1.5F;
    steps::add_pass(get_pipeline(), [](const Internal::Stmt& statement) {
      return Internal::substitute(Expr(1.5F), Expr(1.51F), statement);
    });
  }
};

// For the tuner. Its parameters make it slow, by more than any load on the machine could, or
// faulty.
struct Tunable : Generator<Tunable> {
  GeneratorParam<int> delay{"delay", 20000};  // Microseconds.
  GeneratorParam<std::string> fault{"fault", "none"};
  Input<Buffer<float, 1>> x{"x"};
  Output<Buffer<float, 1>> y{"y"};

  void generate() {
    const Var i("i");
    const std::string kind = fault;
    if (kind == "unbuildable") throw std::runtime_error("this tile is too large");
    y(i) = x(i) + (kind == "wrong" ? 1.6F : kind == "inexact" ? 1.501F : 1.5F);
    if (get_target().has_gpu_feature()) return;
    const Expr call =
        kind == "crash"
            ? Internal::Call::make(Int(32), "abort", {}, Internal::Call::Extern)
            : Internal::Call::make(Int(32), "usleep", {kind == "none" ? delay.value() : 0},
                                   Internal::Call::Extern);
    steps::add_pass(get_pipeline(), [call](const Internal::Stmt& statement) {
      return Internal::Block::make(statement, Internal::Evaluate::make(call));
    });
  }
};

}  // namespace

HALIDE_REGISTER_GENERATOR(Mix, mix)
HALIDE_REGISTER_GENERATOR(Smooth, smooth)
HALIDE_REGISTER_GENERATOR(Product, product)
HALIDE_REGISTER_GENERATOR(Census, census)
HALIDE_REGISTER_GENERATOR(Slope, slope)
HALIDE_REGISTER_GENERATOR(Thumbnail, thumbnail)
HALIDE_REGISTER_GENERATOR(Square, square)
HALIDE_REGISTER_GENERATOR(ColumnSums, column_sums)
HALIDE_REGISTER_GENERATOR(Miscompiled, miscompiled)
HALIDE_REGISTER_GENERATOR(Tunable, tunable)
HALIDE_REGISTER_GENERATOR(Tunable, tabled)
