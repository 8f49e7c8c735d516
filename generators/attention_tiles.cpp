#include "schedules/ops/attention_tiles.h"

#include <cfloat>

#include "schedules/functions.h"
#include "schedules/passes/async_staging.h"
#include "schedules/passes/feedback.h"
#include "schedules/passes/ptx_math.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = softmax(scale query key + mask) value in f16 or bf16, with an online softmax: each step
// weighs some keys against the highest score so far, and scales the earlier sums down to it.
class AttentionInTiles : public Generator<AttentionInTiles> {
 public:
  GeneratorParam<std::string> types{"types", "f16"};
  GeneratorParam<bool> wgmma{"wgmma", false}, sliced{"sliced", false};
  GeneratorParam<int> rows{"rows", 64}, warp_rows{"warp_rows", 16}, span{"span", 64},
      features{"features", 64}, slots{"slots", 2}, resident_blocks{"resident_blocks", 1};

  Input<Buffer<uint16_t, 4>> query{"query"};              // (feature, row, head, batch)
  Input<Buffer<uint16_t, 4>> key{"key"}, value{"value"};  // (feature, key, head / group, batch)
  Input<Buffer<uint16_t, 4>> mask{"mask"};                // (key, row, head, batch)
  Input<Buffer<uint16_t, 4>> mask_pairs{"mask_pairs"};    // The same, where it lies in whole words.
  Input<Buffer<int32_t, 2>> lengths{"lengths"}, starts{"starts"};
  // Each is (block of rows, batch). See generators/mask_bounds.cpp.
  Input<Buffer<int32_t, 2>> first_live{"first_live"}, end_of_live{"end_of_live"},
      first_plain{"first_plain"}, end_of_plain{"end_of_plain"};
  Input<int> has_bounds{"has_bounds"}, has_mask_pairs{"has_mask_pairs"};
  Input<int> has_mask{"has_mask"}, has_lengths{"has_lengths"}, has_starts{"has_starts"};
  Input<int> causal{"causal"}, window{"window"}, zero_empty_rows{"zero_empty_rows"};
  Input<int> row_is_time{"row_is_time"};  // Otherwise the rows are a group's heads, at one time.
  Input<int> group{"group"}, slices{"slices"}, blocks{"blocks"}, section_heads{"section_heads"};
  Input<int> in_pairs{"in_pairs"};
  Input<float> scale{"scale"}, soft_cap{"soft_cap"};  // The scale is positive.
  Output<Buffer<uint16_t, 4>> output{"output"};

  void generate() {
    element_ = Element::named(types);
    plan_.emplace(
        AttentionTiling{wgmma, rows, warp_rows, span, features, slots, resident_blocks, sliced},
        element_, get_target());
    stages_.earlier(of_tile(x_, y_)) = start();
    score();
    weigh();
    const RDom step(0, (key.height() - 1) / span + 1, "step");
    const auto now = [&](const Func& func, const Expr& x) -> Expr {
      return func(of_step(x, y_, step));
    };
    stages_.state(of_tile(x_, y_)) = start();
    stages_.state(of_tile(x_, y_)) = {
        within_steps(own_steps(), now(stages_.peak, place_in_quad(x_))),
        now(stages_.total, place_in_quad(x_)), now(stages_.mixed, x_)};
    sliced ? merge_slices() : finish();
  }

  void schedule() {
    any_strides(
        {mask, mask_pairs, lengths, starts, first_live, end_of_live, first_plain, end_of_plain});
    mask.dim(0).set_stride(1);
    whole_vectors(ImageParam(mask_pairs), 0, 2);
    get_pipeline().add_requirement(output.channels() % max(section_heads, 1) == 0 &&
                                       query.width() <= features && output.width() <= features &&
                                       scale > 0,
                                   "the heads do not suit the tiles");
    plan_->apply(get_pipeline(), stages_, output,
                 {blocks,
                  in_pairs != 0,
                  section_heads,
                  {{"lengths", has_lengths != 0},
                   {"starts", has_starts != 0},
                   {"first_live", has_bounds != 0},
                   {"end_of_live", has_bounds != 0},
                   {"first_plain", has_bounds != 0},
                   {"end_of_plain", has_bounds != 0}}});
  }

 private:
  enum Part : uint8_t { kPeak, kTotal, kMixed };

  static Tuple start() { return {-FLT_MAX, 0.0F, 0.0F}; }

  std::vector<Expr> of_tile(const Expr& x, const Expr& y) const {
    return {x, y, slice_, block_, head_, batch_};
  }
  std::vector<Expr> of_step(const Expr& x, const Expr& y, const Expr& step) const {
    return {x, y, step, slice_, block_, head_, batch_};
  }
  std::vector<Expr> at(const Expr& x) const { return of_step(x, y_, step_); }

  // A quad's thread holds a row's total and peak beside its first sum.
  Expr earlier(Part part) const { return stages_.earlier(of_tile(2 * x_, y_))[part]; }

  Expr length() const {
    return select(has_lengths != 0, index_within(lengths(head_, batch_), key.height() + 1),
                  key.height());
  }

  // Tiles reach past the last row, which they repeat.
  Expr row(const Expr& y) const { return min(block_ * rows + y, query.height() - 1); }

  Expr position(const Expr& y) const {
    const Expr count = select(row_is_time != 0, query.height(), 1);
    return select(has_starts != 0, clamp(starts(head_, batch_), -count, INT32_MAX - count),
                  length() - count) +
           select(row_is_time != 0, row(y), 0);
  }

  Expr bound(const ImageParam& bounds, const Expr& otherwise) const {
    return select(has_bounds != 0, clamp(bounds(block_, batch_), 0, key.height()), otherwise);
  }

  Expr first_key(const Expr& y) const {
    return max(select(window > 0, max(position(y), 0) - window + 1, 0), bound(first_live, 0));
  }
  Expr end_key(const Expr& y) const {
    const Expr end = min(length(), bound(end_of_live, key.height()));
    return select(causal != 0, clamp(position(y) + 1, 0, end), end);
  }

  // Steps go back from the last key that counts, since what lies past it may be anything.
  Expr steps() const { return max(end_key(rows - 1) - first_key(0) - 1, 0) / span + 1; }
  Expr slice_steps() const { return (steps() - 1) / max(slices, 1) + 1; }
  Expr own_steps() const {
    return sliced ? clamp(steps() - slice_ * slice_steps(), 0, slice_steps()) : steps();
  }
  Expr first_of_step() const {
    return end_key(rows - 1) - (step_ + 1 + (sliced ? slice_ * slice_steps() : 0)) * span;
  }

  Expr streamed(const ImageParam& buffer, const Expr& feature, const Expr& source) {
    const Expr head = unsafe_promise_clamped(head_ / max(group, 1), 0, buffer.channels() - 1);
    return plan_->streamed(buffer, first_of_step(), {head, batch_},
                           {step_, slice_, block_, head_, batch_})(of_step(feature, source, step_));
  }

  // The scores are left unscaled, and the mask is divided by the scale instead.
  void score() {
    const Func scores = stages_.scores;
    const Func queries =
        plan_->queries(query, block_ * rows, {head_, batch_}, {slice_, block_, head_, batch_});
    const RDom feature(0, features, "feature");
    scores(at(x_)) += queries(of_tile(feature, y_)) * streamed(key, feature, x_);

    const auto where = [&](const Expr& is_needed, const auto& changed) {
      stages_.scores(at(x_)) = branch(is_needed, changed(scores(at(x_))), scores(at(x_)));
    };
    // Keys are counted from the thread's first, so that each differs by a constant.
    const Expr own = first_of_step() + 2 * place_in_quad(x_), ahead = x_ / 8 * 8 + x_ % 2;
    const Expr left_out = float_of(kMinusInfinityBits);
    where(soft_cap != 0, [&](const Expr& score) {
      const Expr rise = quick_exp2(ieee::mul(score, 2 * kLog2E * scale / soft_cap));
      return ieee::mul(1 - 2 * quick_reciprocal(ieee::add(rise, 1.0F)), soft_cap / scale);
    });
    const Expr is_plain = max(first_of_step(), first_key(0)) >= bound(first_plain, 0) &&
                          first_of_step() + span <= bound(end_of_plain, -1);
    const auto masked = [&](const Expr& stored) {
      return [this, given = element_.widened(stored, get_target()), left_out](const Expr& score) {
        const Expr sum = ieee::add(score, ieee::mul(given, 1 / scale));
        // Only bf16 has numbers that overflow there.
        const Expr kept = element_.type.is_bfloat()
                              ? choose(bits_of(sum) == kMinusInfinityBits, -FLT_MAX, sum)
                              : sum;
        return choose(bits_of(given) == kMinusInfinityBits, left_out, kept);
      };
    };
    // The cache takes as long over a word as over half of one.
    const Expr reads_pairs = has_mask_pairs != 0 && (first_of_step() & 1) == 0;
    const Expr pair = mask_pairs(unsafe_promise_clamped(kept_whole(max((own >> 1) + x_ / 8 * 4, 0)),
                                                        0, mask_pairs.width() / 2 - 1) *
                                         2 +
                                     x_ % 2,
                                 row(y_), head_, batch_);
    const Expr single =
        mask(unsafe_promise_clamped(kept_whole(max(own + ahead, 0)), 0, mask.width() - 1), row(y_),
             head_, batch_);
    where(has_mask != 0 && !is_plain && reads_pairs, masked(pair));
    where(has_mask != 0 && !is_plain && !reads_pairs, masked(single));
    where(first_of_step() < first_key(rows - 1) || first_of_step() + span > end_key(0),
          [&](const Expr& score) {
            return choose(cast<uint32_t>(kept_whole(own - first_key(y_)) + ahead) <
                              cast<uint32_t>(max(end_key(y_) - first_key(y_), 0)),
                          score, left_out);
          });
  }

  // From scores to powers of two. Beside a huge peak, the product's rounding would be more than
  // f16's range. A power of two is exact, and nearer the scale than such scores are to their
  // values.
  Expr gain_at(const Expr& peak) const {
    const Expr gain = kLog2E * scale, product = magnitude_bits(ieee::mul(peak, gain));
    const Expr power_of_two = float_of((bits_of(gain) + 0x400000) & 0x7F800000);
    return choose(product < bits_of(0x1p22F), gain,
                  choose(product < bits_of(0x1p126F), power_of_two, 1.0F));
  }

  Expr fall_between(const Expr& lower, const Expr& peak) const {
    return quick_exp2(ieee::mul(ieee::sub(lower, peak), gain_at(peak)));
  }

  void weigh() {
    auto& [scores, peak, weights, rounded, total, fall, mixed, state, before, finished, merged] =
        stages_;
    // A NaN need not win here, because its own weight is NaN.
    peak = plan_->reduce("peak", {earlier(kPeak), larger_number}, scores);
    const Expr top = peak(at(place_in_quad(x_)));
    weights(at(x_)) = quick_exp2(
        ieee::fused(scores(at(x_)), gain_at(top), ieee::mul(top, negated(gain_at(top)))));
    rounded(at(x_)) = narrowed_in_pairs(element_, weights(at(x_)));
    fall(at(x_)) = fall_between(earlier(kPeak), peak(at(x_)));
    total = plan_->reduce("total", {ieee::mul(earlier(kTotal), fall(at(x_))), ieee::add}, weights);
    const RDom source(0, span, "source");
    mixed(at(x_)) = ieee::mul(before(of_tile(x_, y_))[kMixed], fall(at(place_in_quad(x_))));
    mixed(at(x_)) +=
        element_.widened(rounded(at(source)), get_target()) * streamed(value, x_, source);
  }

  Expr normalised(const Expr& mixed, const Expr& total) const {
    return narrowed_in_pairs(element_, choose(zero_empty_rows != 0 && !ieee::less(0.0F, total),
                                              0.0F, ieee::mul(mixed, quick_reciprocal(total))));
  }

  void finish() {
    const auto last = [&](const Expr& x, Part part) -> Expr {
      return stages_.state(x, y_, 0, block_, head_, batch_)[part];
    };
    const Var panel("panel");
    stages_.finished(x_, y_, panel, block_, head_, batch_) =
        normalised(last(panel * kPanel + x_, kMixed), last(2 * place_in_quad(x_), kTotal));
    const Expr result =
        stages_.finished(x_ % kPanel, y_ % rows, x_ / kPanel, y_ / rows, head_, batch_);
    output(x_, y_, head_, batch_) = wgmma ? element_for(result, {x_, y_, head_, batch_}) : result;
  }

  // A slice's row of sums is followed by its total and its peak. There is a multiple of 8 slices.
  void merge_slices() {
    const auto last = [&](const Expr& x, Part part) -> Expr {
      return stages_.state(x, y_ % rows, slice_, y_ / rows, head_, batch_)[part];
    };
    const Expr own = 2 * place_in_quad(x_);
    stages_.finished(x_, y_, slice_, head_, batch_) =
        choose(x_ / 8 < features / 8, last(x_ % features, kMixed),
               choose(x_ % 2 == 0, last(own, kTotal), last(own, kPeak)));
    const RDom each(0, 8, 0, slices / 8, "slices");
    const auto part = [&](const Expr& x) -> Expr {
      return stages_.finished(x, y_, each.y * 8 + each.x, head_, batch_);
    };
    const std::vector<Var> point{x_, y_, head_, batch_};
    stages_.merged(point) = start();
    const Tuple old = stages_.merged(point);
    const Expr peak = larger_number(old[kPeak], part(features + 1));
    const auto sum = [&](const Expr& before, const Expr& next) {
      return ieee::add(ieee::mul(before, fall_between(old[kPeak], peak)),
                       ieee::mul(next, fall_between(part(features + 1), peak)));
    };
    stages_.merged(point) = {peak, sum(old[kTotal], part(features)), sum(old[kMixed], part(x_))};
    output(point) = normalised(stages_.merged(point)[kMixed], stages_.merged(point)[kTotal]);
  }

  static constexpr int kPanel = AttentionTiles::kPanel;
  static constexpr float kLog2E = 1.44269504F;

  const Var x_{"x"}, y_{"y"}, step_{"key_step"}, slice_{"slice"}, block_{"query_block"},
      head_{"head"}, batch_{"batch"};
  Element element_;
  std::optional<AttentionTiles> plan_;
  AttentionTileStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::AttentionInTiles, attention_tiles)
