#include "schedules/ops/attention.h"

#include "generators/functions.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = softmax(scale query key + mask) value. Only a few queries' scores exist at a time.
class Attention : public Generator<Attention> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> rows{"rows", 8};  // The queries of a GPU's block.

  Input<Buffer<float, 4>> query{"query"};  // (feature, query, batch, batch)
  Input<Buffer<float, 4>> key{"key"};      // (key, feature, batch, batch)
  Input<Buffer<float, 4>> value{"value"};  // (feature, key, batch, batch)
  Input<Buffer<float, 4>> mask{"mask"};    // (key, query, batch, batch)
  Input<int> has_mask{"has_mask"}, zero_empty_rows{"zero_empty_rows"};
  Input<float> scale{"scale"};
  Input<int> task_rows{"task_rows"};
  Output<Buffer<float, 4>> output{"output"};

  void generate() {
    const Var x("x"), y("y"), i("i"), j("j");
    // Tiles reach past the last query, which they repeat, and past the last key, which weighs 0.
    const Expr row = min(y, query.height() - 1);
    Func masked("masked");
    masked(x, y, i, j) = branch(has_mask != 0, mask(within(x, mask.width()), row, i, j), 0.0F);
    plan_ = AttentionSchedule::make({key, value, masked, float_of(kMinusInfinityBits), task_rows},
                                    rows, get_target());
    auto& [queries, scores, logits, peak, weights, total, mixed] = stages_;

    const RDom feature(0, query.width(), "feature"), source(0, key.width(), "source");
    queries(x, y, i, j) = query(x, row, i, j);
    scores(x, y, i, j) += queries(feature, y, i, j) * plan_->key(x, feature, i, j);
    logits(x, y, i, j) = ieee::add(ieee::mul(scores(x, y, i, j), scale), plan_->addend(x, y, i, j));
    // A NaN need not win here, because its own weight is NaN.
    const auto larger = [](const Expr& a, const Expr& b) { return choose(ieee::less(a, b), b, a); };
    peak = plan_->reduce("peak", {float_of(kMinusInfinityBits), larger}, logits);
    weights(x, y, i, j) = falling_exponential(ieee::sub(logits(x, y, i, j), peak(y, i, j)));
    total = plan_->reduce("total", summing(), weights);
    mixed(x, y, i, j) += weights(source, y, i, j) * plan_->value(x, source, i, j);
    const Expr mean = ieee::mul(mixed(x, y, i, j), ieee::div(1.0F, total(y, i, j)));
    output(x, y, i, j) = choose(zero_empty_rows != 0 && holds_nan(total(y, i, j)), 0.0F, mean);
  }

  void schedule() {
    any_strides({query, key, value, mask, output});
    plan_->apply(get_pipeline(), stages_, output);
  }

 private:
  std::unique_ptr<AttentionSchedule> plan_;
  AttentionStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Attention, attention)
