// Brings attention into the form of the tensor cores' kernels, and chooses among them.
#include "src/ops/attention/tiles.h"

#include "schemas/attention.h"
#include "src/ops/attention/problem.h"
#include "src/ops/attention/settings.h"
#include "src/ops/shared/halves.h"

namespace autokernel::ops {
namespace {

using namespace schema::attention;

// Past this, the kernels' tanh would be less accurate than their weights.
constexpr float kLargestSoftCap = 256;

constexpr int64_t kSliceMultiple = 8, kMostSlices = 64, kFewRounds = 6, kFewestBoundedKeys = 320,
                  kLongCache = 1024;

// In microseconds.
constexpr double kLaunchTime = 2.5, kWorthBounding = 8;

class TilePlan {
 public:
  TilePlan(const ak_op_call& call, const AttentionProblem& problem, Planner& planner)
      : call_(call), problem_(problem), planner_(planner) {
    Shape batch = problem.batch;
    if (batch.empty()) batch.push_back(1);
    const int axis = static_cast<int>(batch.size()) - 1;
    std::vector<const ak_tensor*> tensors;
    for (int place = 0; place <= kOutput; ++place) {
      Shape shape = batch;
      if (place == kKey || place == kValue) shape[axis] /= problem.group;
      const Shape matrix = matrix_of(place);
      shape.insert(shape.end(), matrix.begin(), matrix.end());
      spread_[place] =
          broadcast_to(given(place) != nullptr ? Tensor(*given(place)) : Tensor(), shape);
      heads_.strides[place] = spread_[place].strides[axis];
      rows_.strides[place] = matrix.empty() ? 0 : spread_[place].strides[axis + 1];
      tensors.push_back(&spread_[place]);
    }
    heads_.extent = batch[axis], rows_.extent = problem.queries, group_ = problem.group;
    batch_ = merged_axes(tensors, axis);
    // A token's heads that share their keys are the rows of one tile.
    row_is_time_ =
        problem.queries > 1 || heads_.strides[kLengths] != 0 || heads_.strides[kStarts] != 0;
    if (row_is_time_) return;
    rows_.extent = std::exchange(group_, 1);
    heads_.extent /= problem.group;
    for (const Operand place : {kQuery, kMask, kOutput})
      rows_.strides[place] =
          std::exchange(heads_.strides[place], heads_.strides[place] * problem.group);
  }

  bool launch() const {
    bool is_first = true, suits = true;
    for_each_part(batch_, 1, [&](const std::vector<Axis>& batch, const Offsets& offsets) {
      if (!suits) return;
      Launch launch = attention_settings(call_, type_name(call_.outputs[0]->dtype));
      launch.set("row_is_time", row_is_time_).set("group", group_);
      for (int32_t place = 0; place <= kOutput; ++place)
        launch.bind(place == kOutput ? "output" : Declaration::inputs[place].name,
                    view_of(place, batch[0], offsets[place]));

      const std::vector<Choice> ranked = choices(batch[0].extent);
      const int64_t bounded_rows = launch_mask_bounds(ranked, batch[0], offsets[kMask]);
      suits = std::any_of(ranked.begin(), ranked.end(), [&](const Choice& each) {
        // Later causal tiles cost more. A few rounds go from the dearest down, across the heads.
        // Many go a head at a time, whose keys then stay in the cache, in pairs of equal cost.
        const bool is_uneven = is_set(kCausal) && row_is_time_ && each.tiles > each.blocks;
        const bool by_cost =
            is_uneven && batch[0].extent == 1 && each.tiles <= kFewRounds * each.blocks;
        launch.set("section_heads", by_cost ? heads_.extent : 1)
            .set("in_pairs", is_uneven && !by_cost);
        bind_mask_bounds(launch, each.rows, each.rows == bounded_rows, batch[0]);
        return try_launch(each.variant,
                          launch.set("slices", each.slices).set("blocks", each.blocks),
                          view_of(kMask, batch[0], offsets[kMask]));
      });
      if (!suits && !is_first) Planner::give_up();
      is_first = false;
    });
    return suits;
  }

 private:
  struct Choice {
    const char* variant;
    int64_t rows, tiles, slices, blocks;
    double time;
  };

  const ak_tensor* given(int place) const {
    return place == kOutput ? call_.outputs[0] : call_.inputs[place];
  }
  bool is_set(Attribute which) const { return call_.attributes[which].integer != 0; }

  Shape matrix_of(int place) const {
    const AttentionProblem& p = problem_;
    const std::array<Shape, kOutput + 1> shapes{Shape{p.queries, p.features},
                                                {p.keys, p.features},
                                                {p.keys, p.results},
                                                {p.queries, p.keys},
                                                {},
                                                {},
                                                {p.queries, p.results}};
    return shapes[place];
  }

  View view_of(int32_t place, const Axis& batch, int64_t offset) const {
    const Tensor& tensor = spread_[place];
    View view(given(place) != nullptr ? place : AK_VIEW_UNUSED);
    view.offset = offset;
    const bool is_cache = place == kKey || place == kValue;
    if (place != kLengths && place != kStarts) {
      view.dimension(tensor.shape[tensor.rank - 1],
                     given(place) != nullptr ? tensor.strides[tensor.rank - 1] : 1);
      view.dimension(is_cache ? problem_.keys : rows_.extent, rows_.strides[place]);
    }
    return view.dimension(is_cache ? heads_.extent / group_ : heads_.extent, heads_.strides[place])
        .dimension(batch.extent, batch.strides[place]);
  }

  // A kernel refuses a mask's pairs unless they are aligned.
  bool try_launch(const char* variant, Launch& launch, const View& mask) const {
    const auto with = [&](const View& pairs, bool has_pairs) {
      return planner_.try_launch(variant,
                                 launch.bind("mask_pairs", pairs).set("has_mask_pairs", has_pairs));
    };
    View none(AK_VIEW_UNUSED);
    none.dimension(2, 1);
    for (int axis = 1; axis < mask.rank; ++axis) none.dimension(mask.extents[axis], 0);
    return (given(kMask) != nullptr && with(mask, true)) || with(none, false);
  }

  // (MaskBound, block, batch), in the temporary.
  View mask_bounds(int64_t rows, int64_t batches) const {
    const int64_t blocks = divide_up(rows_.extent, rows);
    View view(AK_VIEW_TEMPORARY);
    view.offset = planner_.temporary_start() / 4;
    return view.dimension(contract::kMaskBounds, 1)
        .dimension(blocks, contract::kMaskBounds)
        .dimension(batches, contract::kMaskBounds * blocks);
  }

  // A mask that the heads share mostly leaves keys out. Returns the rows of the blocks that it has
  // found bounds for, or 0.
  int64_t launch_mask_bounds(const std::vector<Choice>& ranked, const Axis& batch,
                             int64_t offset) const {
    if (given(kMask) == nullptr || heads_.strides[kMask] != 0 || heads_.extent < 4 ||
        ranked.empty() || ranked[0].time == HUGE_VAL)
      return 0;
    const bool may_skip_most = problem_.queries > 1 && problem_.keys >= kLongCache;
    if (!may_skip_most && (problem_.keys < kFewestBoundedKeys || ranked[0].time < kWorthBounding))
      return 0;
    const Tensor& mask = spread_[kMask];
    const int64_t rows = ranked[0].rows, batches = batch.strides[kMask] != 0 ? batch.extent : 1;
    View view(kMask);
    view.offset = offset;
    view.dimension(problem_.keys, mask.strides[mask.rank - 1])
        .dimension(rows_.extent, rows_.strides[kMask])
        .dimension(batches, batch.strides[kMask]);
    Launch launch{"f16"};
    launch.prepares = true;
    launch.bind("mask", view).bind("bounds", mask_bounds(rows, batches));
    launch.set("rows", rows).set("minus_infinity", same_type(mask.dtype, AK_F16) ? 0xfc00 : 0xff80);
    return planner_.try_launch("mask_bounds", launch) ? rows : 0;
  }

  void bind_mask_bounds(Launch& launch, int64_t rows, bool are_found, const Axis& batch) const {
    const View all = mask_bounds(rows, batch.extent);
    int64_t offset = all.offset;
    for (const char* name : {"first_live", "end_of_live", "first_plain", "end_of_plain"}) {
      View view(are_found ? AK_VIEW_TEMPORARY : AK_VIEW_UNUSED);
      view.offset = are_found ? offset++ : 0;
      launch.bind(name,
                  view.dimension(all.extents[1], all.strides[1])
                      .dimension(batch.extent, batch.strides[kMask] != 0 ? all.strides[2] : 0));
    }
    launch.set("has_bounds", are_found);
  }

  // A kernel's rate is thousands of multiply-adds a microsecond, on one of an H100's
  // multiprocessors.
  Choice estimate(const ak_kernel& kernel, int64_t batch) const {
    const auto number = [&](const char* name) {
      return static_cast<int64_t>(parameter_of(kernel, name).number);
    };
    const int64_t rows = number("rows"), span = number("span"),
                  resident = number("resident_blocks");
    const int64_t tiles = divide_up(rows_.extent, rows) * heads_.extent * batch,
                  units = planner_.parallelism();
    int64_t longest = divide_up(problem_.keys, span), slices = 1;
    if (number("sliced") != 0) {
      slices =
          std::clamp(std::min(units * resident / tiles, longest / 2), kSliceMultiple, kMostSlices) /
          kSliceMultiple * kSliceMultiple;
      longest = divide_up(longest, slices);
    }
    const int64_t whole_rows = std::min(rows_.extent, problem_.keys) / rows * rows;
    // A tile starts and ends in about the time of a step.
    const double skipped = is_set(kCausal) && row_is_time_ ? static_cast<double>(whole_rows) / 2 /
                                                                 static_cast<double>(span * slices)
                                                           : 0;
    const double rounds = skipped > 0
                              ? static_cast<double>(tiles * slices) / static_cast<double>(units)
                              : static_cast<double>(divide_up(tiles * slices, units));
    const double steps = std::max(rounds * (static_cast<double>(longest) - skipped + 1),
                                  static_cast<double>(longest + 1) * (resident > 1 ? 1.6 : 1));
    const double step_time = static_cast<double>(2 * rows * span * number("features")) /
                             (1e3 * parameter_of(kernel, "rate").number);
    return {kernel.variant,
            rows,
            tiles,
            slices,
            units * resident,
            runs_on(kernel, planner_.capability())
                ? steps * step_time + (slices > 1 ? kLaunchTime : 0)
                : HUGE_VAL};
  }

  std::vector<Choice> choices(int64_t batch) const {
    const std::string types = type_name(call_.outputs[0]->dtype);
    std::vector<Choice> all;
    for (int i = 0; i < ak_attention_kernels.count; ++i) {
      const ak_kernel& kernel = *ak_attention_kernels.kernels[i];
      if (kernel.backend == planner_.backend() && kernel.types == types &&
          parameter_of(kernel, "rate").number > 0)
        all.push_back(estimate(kernel, batch));
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const Choice& a, const Choice& b) { return a.time < b.time; });
    return all;
  }

  const ak_op_call& call_;
  const AttentionProblem& problem_;
  Planner& planner_;
  std::array<Tensor, kOutput + 1> spread_;
  Axis rows_, heads_;
  std::vector<Axis> batch_;
  int64_t group_;
  bool row_is_time_;
};

}  // namespace

bool attend_in_tiles(const ak_op_call& call, Planner& planner) {
  const DLDataType type = call.inputs[kQuery]->dtype;
  const auto is_alike = [&](Operand place) {
    return call.inputs[place] == nullptr || same_type(call.inputs[place]->dtype, type);
  };
  const float scale = number_of(call.attributes[kScale]);
  if (planner.capability() == 0 || type.bits != 16 || !is_alike(kKey) || !is_alike(kValue) ||
      !is_alike(kMask) || !(scale > 1e-20F && scale < 1e7F) ||
      number_of(call.attributes[kSoftCap]) > kLargestSoftCap)
    return false;
  const AttentionProblem problem(WidenedCall(call, kOutput).call());
  if (!contract::suits_attention_tiles(problem.features, problem.results)) return false;
  if (call.inputs[kLengths] != nullptr)
    require_indices(planner, kLengths, *call.inputs[kLengths], problem.keys + 1, "f32");
  return TilePlan(call, problem, planner).launch();
}

}  // namespace autokernel::ops
