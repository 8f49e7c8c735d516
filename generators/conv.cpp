#include "schedules/conv.h"

#include "generators/conv_ending.h"
#include "generators/window.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A convolution, as the product of each pixel's patch of the input with the weights. The patches
// are never stored.
class Conv : public Generator<Conv>, public GemmParameters {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<std::string> factors{"factors", "f32"};  // What tensor cores multiply.

  Input<Buffer<float, 5>> input{"input"};      // (channel, x, y, image, group)
  Input<Buffer<float, 5>> weights{"weights"};  // (channel, x, y, filter, group), or in panels
  Input<Buffer<float, 2>> bias{"bias"};        // (filter, group)
  Input<Buffer<float, 4>> residual{"residual"};
  Slide across{"x"}, down{"y"};
  ConvEnding ending;
  Input<int> channels{"channels"};                              // In a group.
  Input<int> width{"width"}, height{"height"};                  // The output's.
  Input<int> pixel_step{"pixel_step"}, task_rows{"task_rows"};  // For the CPU.
  Input<int> slices{"slices"};                                  // For a GPU.
  // (filter, row, batch, group). Rows and then batches run through the pixels of all images.
  Output<Buffer<float, 4>> output{"output"};

  void generate() {
    const auto geometry = [](const Slide& slide, const Expr& extent) {
      return ConvAxis{slide.size, slide.stride, slide.dilation, slide.pad, extent};
    };
    plan_ = (get_target().has_gpu_feature() ? conv_on_gpu : conv_on_cpu)(
        {input, weights, channels, geometry(across, width), geometry(down, height), pixel_step,
         task_rows, slices, Element::named(factors)},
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
    output(filter, row, batch, group) =
        ending(product_(filter, row, batch, group), bias(filter, group),
               residual(filter, row, batch, group));
  }

  void schedule() {
    const Case plain{{ending.gelu, 0},
                     {output.dim(0).stride(), 1},
                     {ending.has_bias, 0},
                     {ending.has_residual, 0}};
    Case biased(plain.begin(), plain.begin() + 2);
    biased.insert(biased.end(), {{ending.has_bias, 1}, {bias.dim(0).stride(), 1}});
    Case summed = biased;
    biased.emplace_back(ending.has_residual, 0);
    summed.insert(summed.end(), {{ending.has_residual, 1}, {residual.dim(0).stride(), 1}});
    plan_->apply(get_pipeline(),
                 {product_, output, {bias, residual}, {}, {}, {plain, biased, summed}});
  }

 private:
  std::unique_ptr<ConvSchedule> plan_;
  Func product_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Conv, conv)
