#include "schedules/ops/attention.h"

#include <cfloat>

#include "generators/floats_or_halves.h"
#include "schedules/functions.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = softmax(scale query key + mask) value, with an online softmax: each block of keys is
// weighed by itself, and the blocks are merged in order. All of y and z share their keys.
class Attention : public Generator<Attention> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};
  GeneratorParam<int> rows{"rows", 8};         // The queries of a GPU's block.
  GeneratorParam<bool> split{"split", false};  // Whether a CPU's threads share the keys out.

  Input<Buffer<float, 5>> query{"query"};  // (feature, y, z, batch, batch)
  FloatsOrHalves<4> key{"key"};            // (key, feature, batch, batch)
  FloatsOrHalves<4> value{"value"};        // (feature, key, batch, batch)
  FloatsOrHalves<5> mask{"mask"};          // (key, y, z, batch, batch)
  Input<Buffer<int32_t, 2>> lengths{"lengths"}, starts{"starts"};
  Input<int> has_mask{"has_mask"}, has_lengths{"has_lengths"}, has_starts{"has_starts"};
  Input<int> causal{"causal"}, window{"window"}, y_is_time{"y_is_time"};
  Input<int> zero_empty_rows{"zero_empty_rows"}, task_rows{"task_rows"};
  Input<float> scale{"scale"}, soft_cap{"soft_cap"};
  Output<Buffer<float, 5>> output{"output"};

  void generate() {
    const Expr length = select(has_lengths != 0, index_within(lengths(i_, j_), keys() + 1), keys());
    const AttentionOperands operands{key.operand(get_target()),
                                     value.operand(get_target()),
                                     length,
                                     task_rows,
                                     has_mask != 0,
                                     [&](const Expr& source) { return addend(source, length); }};
    plan_ = get_target().has_gpu_feature() ? attention_on_gpu(operands, rows, get_target())
                                           : attention_on_cpu(operands, split, get_target());
    weigh_blocks();
    merge_blocks();
    const Tuple all = stages_.merged(x_, y_, z_, i_, j_);
    output(x_, y_, z_, i_, j_) =
        choose(zero_empty_rows != 0 && !ieee::less(0.0F, all[1]), 0.0F, ieee::div(all[0], all[1]));
  }

  void schedule() {
    for (const Buffers& each : {key.buffers(), value.buffers(), mask.buffers()}) any_strides(each);
    any_strides({query, lengths, starts, output});
    plan_->apply(get_pipeline(), stages_, output);
  }

 private:
  Expr keys() const { return key.floats.width(); }

  // Tiles reach past the last query, which they repeat.
  Expr row() const { return min(y_, query.height() - 1); }

  // Minus infinity leaves a key out.
  Expr addend(const Expr& source, const Expr& length) const {
    const Expr count = select(y_is_time != 0, query.height(), query.channels());
    const Expr start =
        select(has_starts != 0, clamp(starts(i_, j_), -count, INT32_MAX - count), length - count);
    const Expr position = start + select(y_is_time != 0, row(), z_);
    const Expr first = select(window > 0, max(position, 0) - window + 1, 0),
               last = select(causal != 0, min(position, length - 1), length - 1);
    const Expr given =
        branch(has_mask != 0, mask.operand(get_target())({source, row(), z_, i_, j_}), 0.0F);
    return choose(source >= first && source <= last, given, float_of(kMinusInfinityBits));
  }

  void weigh_blocks() {
    auto& [queries, scores, logits, peak, weights, total, mixed, blocks, merged] = stages_;
    const std::vector<Var> at{x_, y_, z_, b_, i_, j_}, of_row{y_, z_, b_, i_, j_};
    const RDom feature(0, query.width(), "feature"), source(0, plan_->span(), "source");
    queries(x_, y_, z_, i_, j_) = query(x_, row(), z_, i_, j_);
    scores(at) = plan_->first_score();
    scores(at) = ieee::fused(queries(feature, y_, z_, i_, j_), plan_->key(x_, feature, b_, i_, j_),
                             scores(at));
    const Expr scaled = ieee::mul(scores(at), scale), added = plan_->addend(at);
    const Expr capped =
        branch(soft_cap != 0, ieee::mul(hyperbolic_tangent(ieee::div(scaled, soft_cap)), soft_cap),
               scaled);
    logits(at) = choose(bits_of(added) == kMinusInfinityBits, added, ieee::add(capped, added));
    // A NaN need not win here, because its own weight is NaN.
    const auto larger = [](const Expr& a, const Expr& b) { return choose(ieee::less(a, b), b, a); };
    peak = plan_->reduce("peak", {-FLT_MAX, larger}, logits);
    weights(at) = falling_exponential(ieee::sub(logits(at), peak(of_row)));
    total = plan_->reduce("total", summing(), weights);
    mixed(at) = 0.0F;
    mixed(at) = ieee::fused(weights(source, y_, z_, b_, i_, j_),
                            plan_->value(x_, source, b_, i_, j_), mixed(at));
    blocks(at) = {mixed(at), total(of_row), peak(of_row)};
  }

  // Whichever side has the lower peak is scaled down to the other.
  void merge_blocks() {
    const RDom block(0, (keys() - 1) / plan_->span() + 1, "block");
    const std::vector<Var> at{x_, y_, z_, i_, j_};
    stages_.merged(at) = {0.0F, 0.0F, -FLT_MAX};
    const Tuple old = stages_.merged(at), next = stages_.blocks(x_, y_, z_, block, i_, j_);
    const Expr rises = ieee::less(old[2], next[2]);
    const Expr fall =
        falling_exponential(float_of(bits_of(ieee::sub(old[2], next[2])) | INT32_MIN));
    const auto sum = [&](int which) {
      return ieee::fused(choose(rises, old[which], next[which]), fall,
                         choose(rises, next[which], old[which]));
    };
    stages_.merged(at) = {sum(0), sum(1), choose(rises, next[2], old[2])};
  }

  const Var x_{"x"}, y_{"y"}, z_{"z"}, b_{"b"}, i_{"i"}, j_{"j"};
  std::unique_ptr<AttentionSchedule> plan_;
  AttentionStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Attention, attention)
