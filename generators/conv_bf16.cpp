#include "generators/epilogue.h"
#include "generators/window.h"
#include "generators/words.h"
#include "schedules/passes/branches.h"

namespace autokernel::generators {

using namespace Halide;

inline DotSchedule::Conversion rounding_to_bf16(const Target& target) {
  return [target](const Expr& value) { return Element::named("bf16").narrowed(value, target); };
}

// A convolution whose factors are rounded to bf16.
class Bf16Conv : public Generator<Bf16Conv> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<float, 5>> input{"input"};  // As DotImages has it.
  Input<Buffer<uint16_t, 5>> weights{"weights"};
  Input<Buffer<float, 5>> residual{"residual"};
  Slide across{"x"}, down{"y"};
  Epilogue epilogue;
  Input<int> channels{"channels"}, width{"width"}, line_length{"line_length"},
      is_padded{"is_padded"};
  Input<int> task_rows{"task_rows"}, task_columns{"task_columns"};
  Output<Buffer<float, 5>> output{"output"};

  void configure() { epilogue.declare(Element::named(types), 2); }

  void generate() {
    const Var filter("filter"), pixel("pixel"), line("line"), image("image"), group("group");
    const std::vector<Var> at{filter, pixel, line, image, group};
    plan_.emplace(weights, task_rows, task_columns, get_target());
    const Func sums = plan_->conv(
        at, {input, channels, across.axis(width), down.axis(), line_length, is_padded != 0, 0},
        rounding_to_bf16(get_target()));
    output(at) = epilogue(sums(at), {filter, group}, residual(at), get_target());
  }

  void schedule() {
    const ImageParam summed = residual;
    any_strides(epilogue.vectors());
    any_strides({residual});
    plan_->apply(get_pipeline(), output, epilogue.usual(get_target(), output, &summed));
    take_branches(get_pipeline());
  }

 private:
  std::optional<DotSchedule> plan_;
};

// Its weights.
class Bf16Pack : public Generator<Bf16Pack> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<float, 5>> weights{"weights"};
  Input<int> run{"run"}, depth{"depth"};
  Output<Buffer<uint16_t, 5>> panels{"panels"};

  void generate() {
    places_ = define_word_panels(panels, weights, run, depth, 2, rounding_to_bf16(get_target()));
  }

  void schedule() {
    any_strides({weights});
    schedule_word_packing(get_pipeline(), places_, panels, 2);
  }

 private:
  Func places_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Bf16Conv, conv_bf16)
HALIDE_REGISTER_GENERATOR(autokernel::generators::Bf16Pack, conv_bf16_pack)
