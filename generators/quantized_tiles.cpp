#include "generators/quantized.h"
#include "schedules/ops/gemm.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// A matmul of u8 or i8 by i8, in gemm's tiles for a GPU. byte_rows.cpp gives factors those types.
class QuantizedTiles : public Generator<QuantizedTiles>, public GemmParameters {
 public:
  GeneratorParam<std::string> types{"types", "u8"};
  GeneratorParam<bool> is_signed{"is_signed", false};

  Input<Buffer<>> input{"input"};               // (k, row, batch, 1)
  Input<Buffer<int8_t, 4>> weights{"weights"};  // (column, k, batch, 1)
  Input<Buffer<int32_t, 2>> weight_sums{"weight_sums"}, input_sums{"input_sums"};
  Input<Buffer<>> residual{"residual"};
  QuantizedEpilogue epilogue;
  Input<int> depth{"depth"}, has_input_sums{"has_input_sums"}, has_weight_sums{"has_weight_sums"};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(is_signed ? "i8" : "u8"), 4, input);
    declare(Element::named(types, 1), 4, residual, output);
  }

  void generate() {
    const MatmulTypes of(std::string(is_signed ? "i8" : "u8") + "_i8_" +
                         (types.value() == "u8" ? "u8" : "f32"));
    plan_ = GemmSchedule::make({input, weights, input.width(), 1, of}, tuning(), get_target());
    const Var &column = epilogue.n, &batch = epilogue.group, row("y"), j("j");
    const Expr k = plan_->k();
    product_ = plan_->sum(
        cast<int>(plan_->a()(k, row, batch, j)) * cast<int>(plan_->b()(column, k, batch, j)),
        {column, row, batch, j});
    epilogue.define(is_signed ? 128 : 0,
                    branch(has_weight_sums != 0, weight_sums(column, batch), 0));
    columns_ = epilogue.gather_columns(depth);
    const auto wrapping = QuantizedEpilogue::wrapping;
    const Expr excess =
        wrapping(epilogue.weight_zero_point(column, batch)) * wrapping(input_sums(row, batch));
    const Expr sum = wrapping(product_(column, row, batch, j)) -
                     branch(has_input_sums != 0, excess, wrapping(0));
    output(column, row, batch, j) = epilogue(sum, {column, batch}, residual(column, row, batch, j));
  }

  void schedule() {
    const QuantizedTerms terms = epilogue.terms(output, residual);
    any_strides(terms.buffers);
    any_strides({weight_sums, input_sums});
    schedule_columns_on_gpu(columns_, get_target());
    std::vector<Case> usual;
    for (const Case& each : terms.usual) {
      Case& own = usual.emplace_back(Case{{has_input_sums, 0}});
      std::copy_if(each.begin(), each.end(), std::back_inserter(own), [](const auto& known) {
        return known.first.template as<Internal::Variable>()->name.find(".stride.") ==
               std::string::npos;
      });
    }
    plan_->apply(get_pipeline(), {product_, output, {residual}, 1, 1, usual, usual});
    if (get_target().has_feature(Target::CUDA)) round_each_product(get_pipeline());
  }

 private:
  std::unique_ptr<GemmSchedule> plan_;
  Func product_, columns_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::QuantizedTiles, quantized_tiles)
