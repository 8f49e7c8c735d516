#include "generators/quantized.h"
#include "generators/window.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A convolution of bytes, as the product of each pixel's patch with the weights.
class QuantizedConv : public Generator<QuantizedConv> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};

  Input<Buffer<uint8_t, 5>> input{"input"};  // As DotImages has it.
  Input<Buffer<int8_t, 5>> weights{"weights"};
  Input<Buffer<int32_t, 2>> weight_sums{"weight_sums"};
  Input<Buffer<>> residual{"residual"};
  Slide across{"x"}, down{"y"};
  QuantizedEpilogue epilogue;
  Input<int> channels{"channels"}, width{"width"};  // A group's, and the output's.
  Input<int> line_length{"line_length"}, is_padded{"is_padded"};
  Input<int> task_rows{"task_rows"}, task_columns{"task_columns"};
  Output<Buffer<>> output{"output"};

  void configure() { declare(Element::named(types, 1), 5, residual, output); }

  void generate() {
    const Var &filter = epilogue.n, &group = epilogue.group;
    const std::vector<Var> at{filter, Var("pixel"), Var("line"), Var("image"), group};
    plan_.emplace(weights, task_rows, task_columns, get_target());
    epilogue.define(plan_->offset(), weight_sums(filter, group));
    const Func sums = plan_->conv(at,
                                  {input, channels, across.axis(width), down.axis(), line_length,
                                   is_padded != 0, epilogue.input_zero_point()},
                                  epilogue.staging_for(*plan_));
    epilogue.take_off_weight_zeros(*plan_);
    output(at) = epilogue(sums(at), {filter, group}, residual(at));
  }

  void schedule() {
    any_strides({weight_sums});
    const QuantizedTerms terms = epilogue.terms(output, residual);
    plan_->apply(get_pipeline(), output, terms.usual);
    schedule_terms(get_pipeline(), terms, get_target());
  }

 private:
  std::optional<DotSchedule> plan_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::QuantizedConv, quantized_conv)
