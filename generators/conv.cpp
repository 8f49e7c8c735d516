#include "schedules/ops/conv.h"

#include "generators/epilogue.h"
#include "generators/window.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A convolution, as the product of each pixel's patch of the input with the weights. The patches
// are never stored.
class Conv : public Generator<Conv>, public GemmParameters {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<std::string> factors{
      "factors", "f32"};  // What tensor cores make of f32; or "padded", for halves in any layout.

  Input<Buffer<>> input{"input"};      // (channel, x, y, image, group)
  Input<Buffer<>> weights{"weights"};  // (channel, x, y, filter, group), or in panels
  Input<Buffer<>> residual{"residual"};
  Slide across{"x"}, down{"y"};
  Epilogue epilogue;                                            // Its vectors are (filter, group).
  Input<int> channels{"channels"};                              // In a group.
  Input<int> width{"width"}, height{"height"};                  // The output's.
  Input<int> pixel_step{"pixel_step"}, task_rows{"task_rows"};  // For the CPU.
  Input<int> slices{"slices"}, units{"units"};                  // For a GPU.
  // (filter, row, batch, group). Rows and then batches run through the pixels of all images.
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types), 5, input);
    declare(Element::named(types, 1), 5, weights);
    declare(Element::named(types), 4, residual, output);
    epilogue.declare(Element::named(types), 2);
  }

  void generate() {
    const std::string stored = Internal::split_string(types, "_")[0],
                      multiplied = stored == "f32" ? factors.value() : stored;
    plan_ = (get_target().has_gpu_feature() ? conv_on_gpu : conv_on_cpu)(
        {input, weights, channels, across.axis(width), down.axis(height), pixel_step, task_rows,
         slices, MatmulTypes(multiplied + "_" + multiplied + "_" + stored),
         Element::named(types, 1), factors.value() == "padded", units},
        tuning(), get_target());
    const Var c("c"), u("u"), v("v"), filter("filter"), row("pixel"), batch("batch"),
        group("group");
    const Expr pixel = row + batch * output.dim(1).extent();
    const Expr line = quotient(pixel, width, get_target());
    const Expr image = quotient(line, height, get_target());
    Func place("place"), patches("patches");
    place(row, batch) = {pixel - line * width, line - image * height, image};
    const auto at = [&](int axis) -> Expr { return place(row, batch)[axis]; };
    patches(c, u, v, row, batch, group) =
        plan_->padded()(c, across.source(at(0), u), down.source(at(1), v), at(2), group);
    product_ = plan_->product(place, patches, {filter, row, batch, group}, output.dim(0).extent(),
                              output.dim(1).extent());
    const auto steps = [&](const std::vector<Expr>& point, const Expr& added) {
      return epilogue.steps({point[0], point[3]}, added, get_target(), {});
    };
    const Expr in_steps = plan_->finished_in_steps(
        {product_, 1.0F, steps, residual, epilogue.has_residual != 0, epilogue.has_bias != 0});
    output(filter, row, batch, group) =
        in_steps.defined()
            ? in_steps
            : plan_->narrowed(epilogue(product_(filter, row, batch, group), {filter, group},
                                       residual(filter, row, batch, group), get_target()));
  }

  void schedule() {
    const ImageParam summed = residual;
    const std::vector<Case> usual = epilogue.usual(get_target(), output, &summed);
    Buffers addends = epilogue.vectors();
    addends.push_back(residual);
    plan_->apply(get_pipeline(),
                 {product_, output, addends, {}, {}, usual, epilogue.frequent(usual)});
  }

 private:
  std::unique_ptr<ConvSchedule> plan_;
  Func product_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Conv, conv)
