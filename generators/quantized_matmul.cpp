#include "generators/quantized.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A matmul of bytes.
class QuantizedMatmul : public Generator<QuantizedMatmul> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};

  Input<Buffer<uint8_t, 3>> input{"input"};  // (k, row, batch)
  Input<Buffer<int8_t, 5>> weights{"weights"};
  Input<Buffer<int32_t, 2>> weight_sums{"weight_sums"};
  Input<Buffer<>> residual{"residual"};
  QuantizedEpilogue epilogue;
  Input<int> depth{"depth"}, task_rows{"task_rows"}, task_columns{"task_columns"};
  Output<Buffer<>> output{"output"};  // (column, row, batch)

  void configure() { declare(Element::named(types, 1), 3, residual, output); }

  void generate() {
    const Var &column = epilogue.n, &batch = epilogue.group;
    const std::vector<Var> at{column, Var("row"), batch};
    plan_.emplace(weights, task_rows, task_columns, get_target());
    epilogue.define(plan_->offset(), weight_sums(column, batch));
    const Func sums = plan_->matmul(at, input, depth, epilogue.staging_for(*plan_));
    epilogue.take_off_weight_zeros(*plan_);
    output(at) = epilogue(sums(at), {column, batch}, residual(at));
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

HALIDE_REGISTER_GENERATOR(autokernel::generators::QuantizedMatmul, quantized_matmul)
