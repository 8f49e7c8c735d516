#include "generators/epilogue.h"
#include "generators/stored.h"
#include "generators/window.h"
#include "schedules/ops/grouped.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A convolution whose groups are too narrow for a matmul's tiles. Their channels and their filters
// come in quads.
class GroupedConv : public Generator<GroupedConv> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> input{"input"};
  Input<Buffer<>> weights{"weights"};  // (filter, channel in its group, x, y)
  Input<Buffer<>> residual{"residual"};
  Slide across{"x"}, down{"y"};
  Epilogue epilogue;
  Input<int> group_filters{"group_filters"};
  Input<int> task_rows{"task_rows"}, task_channels{"task_channels"};
  Output<Buffer<>> output{"output"};

  void configure() {
    epilogue.declare(Element::named(types), 1);
    declare(Element::named(types), 4, input, weights, residual, output);
  }

  void generate() {
    const StoredFloats floats(types, get_target());
    const Var c("c"), x("x"), y("y"), n("n"), filter("filter"), quad("quad"), part("part");
    const Expr parts = weights.dim(1).extent() / kGroupQuad;

    // What a quad of filters reads.
    const Expr first = (quad / max(group_filters / kGroupQuad, 1) * parts + part) * kGroupQuad;
    const Expr column = clamp(x, 0, input.dim(1).extent() - 1),
               row = clamp(y, 0, input.dim(2).extent() - 1);
    const Expr stored =
        input(unsafe_promise_clamped(first + c, 0, input.width() - 1), column, row, n);
    pixels_(c, x, y, n, part, quad) =
        floats.read(stored & cast(stored.type(), select(x == column && y == row, -1, 0)));

    const RDom tap(0, kGroupQuad, 0, across.size, 0, parts, 0, down.size, "tap");
    sum_(filter, x, y, n) += pixels_(tap.x, x * across.stride + tap.y - across.pad,
                                     down.source(y, tap.w), n, tap.z, filter / kGroupQuad) *
                             floats.read(weights(filter, tap.z * kGroupQuad + tap.x, tap.y, tap.w));
    output(filter, x, y, n) = floats.written(
        epilogue(sum_(filter, x, y, n), {filter}, residual(filter, x, y, n), get_target()));
  }

  void schedule() {
    get_pipeline().add_requirement(across.dilation == 1, "the window is dilated");
    Buffers inputs = epilogue.vectors();
    inputs.insert(inputs.end(), {input, weights, residual});
    schedule_groups_on_gpu(get_pipeline(), {pixels_, sum_, output}, inputs, across.axis(),
                           {task_rows, task_channels},
                           epilogue.usual(get_target(), output, nullptr));
  }

 private:
  Func pixels_{"pixels"}, sum_{"sum"};
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GroupedConv, grouped_conv)
