#include "schemas/attention.h"
#include "src/ops/attention/problem.h"
#include "src/ops/attention/reference.h"
#include "src/ops/attention/settings.h"
#include "src/ops/attention/tiles.h"
#include "src/ops/shared/halves.h"

namespace autokernel::ops {
namespace {

using namespace schema::attention;

// A thread pays for itself from about this many multiply-adds on.
constexpr double kWorkPerThread = 60e3;

// Below this, widening a head's keys again costs more than a thread gains.
constexpr int64_t kFewestTaskQueries = 24;
constexpr int64_t kMostTaskQueries = 192;
constexpr int64_t kMostSplitQueries = 8;

constexpr int kOperands = kOutput + 1;

class AttentionPlan {
 public:
  AttentionPlan(const ak_op_call& call, Planner& planner)
      : call_(call), planner_(planner), problem_(call) {
    const Shape& batch = problem_.batch;
    const int heads = static_cast<int>(batch.size()) - 1;
    // The heads of a group share one pass over the keys, unless each has its own length.
    const auto varies = [&](Operand which) {
      return call.inputs[which] != nullptr &&
             broadcast_to(*call.inputs[which], batch).strides[heads] != 0;
    };
    std::vector<const ak_tensor*> tensors;
    tensors.reserve(kOperands);
    for (int place = 0; place < kOperands; ++place)
      tensors.push_back(&(spread_[place] = spread(place)));
    group_.extent = problem_.group;
    for (int place = 0; place < kOperands && problem_.group > 1; ++place) {
      Tensor& each = spread_[place];
      each.shape[heads] = batch[heads] / problem_.group;
      if (place == kKey || place == kValue) continue;
      group_.strides[place] = each.strides[heads];
      each.strides[heads] *= problem_.group;
    }
    batch_ = merged_axes(tensors, heads + 1);
    if (problem_.group > 1 && (varies(kLengths) || varies(kStarts)))
      batch_.push_back(std::exchange(group_, Axis{}));
  }

  void launch() {
    if (call_.inputs[kLengths] != nullptr)
      require_indices(planner_, kLengths, *call_.inputs[kLengths], problem_.keys + 1, "f32");
    Axis time{problem_.queries};
    for (const Operand place : {kQuery, kMask, kOutput})
      time.strides[place] = spread_[place].strides[spread_[place].rank - 2];
    const bool y_is_time = time.extent >= group_.extent;
    const std::vector<Axis> rows{y_is_time ? time : group_, y_is_time ? group_ : time};
    for_each_part(batch_, 2, [&](const std::vector<Axis>& batch, const Offsets& offsets) {
      Launch launch = attention_settings(call_, "f32");
      for (int32_t place = 0; place < kOperands; ++place)
        bind(launch, place, rows, batch, offsets[place]);
      const double work = points_in(batch) * (points_in(rows) + 2) *
                          static_cast<double>(problem_.keys) *
                          static_cast<double>(problem_.features + problem_.results + 16);
      launch.threads = planner_.threads_for(work, kWorkPerThread);
      const int64_t parts =
          divide_up(4 * int64_t{launch.threads} - 3, batch[0].extent * batch[1].extent);
      const int64_t queries = std::clamp(divide_up(rows[0].extent * rows[1].extent, parts),
                                         kFewestTaskQueries, kMostTaskQueries);
      const int64_t tasks = divide_up(rows[0].extent * rows[1].extent, queries);
      launch.set("y_is_time", y_is_time).set("task_rows", divide_up(rows[0].extent, tasks));
      const bool are_few = rows[0].extent <= (planner_.on_cpu() ? kMostSplitQueries : 1);
      planner_.launch(
          are_few ? std::vector{"split", "row", "rows"} : std::vector{"rows", "row", "split"},
          launch);
    });
  }

 private:
  const ak_tensor* given(int place) const {
    return place == kOutput ? call_.outputs[0] : call_.inputs[place];
  }

  // With all the batch axes. What is absent has no strides.
  Tensor spread(int place) const {
    const AttentionProblem& p = problem_;
    const std::array<Shape, kOperands> shapes{p.shape(p.queries, p.features),
                                              p.shape(p.keys, p.features),
                                              p.shape(p.keys, p.results),
                                              p.shape(p.queries, p.keys),
                                              p.batch,
                                              p.batch,
                                              p.shape(p.queries, p.results)};
    return broadcast_to(given(place) != nullptr ? Tensor(*given(place)) : Tensor(), shapes[place]);
  }

  void bind(Launch& launch, int32_t place, const std::vector<Axis>& rows,
            const std::vector<Axis>& batch, int64_t offset) const {
    const Tensor& tensor = spread_[place];
    // Kernels load one word of what is absent, and a query's first is safe.
    View view(given(place) != nullptr ? place : kQuery);
    view.offset = offset;
    const auto along = [&](int from_the_end) {
      view.dimension(tensor.shape[tensor.rank - from_the_end],
                     tensor.strides[tensor.rank - from_the_end]);
    };
    if (place == kKey || place == kValue) {
      along(place == kKey ? 2 : 1), along(place == kKey ? 1 : 2);
    } else if (place != kLengths && place != kStarts) {
      along(1), view.dimensions(rows, place);
    }
    view.dimensions(batch, place);
    if (place < kKey || place > kMask)
      return void(launch.bind(place == kOutput ? "output" : Declaration::inputs[place].name, view));
    constexpr const char* kHalves[] = {"key_halves", "value_halves", "mask_halves"};
    constexpr const char* kFlags[] = {"key_is_narrow", "value_is_narrow", "mask_is_narrow"};
    const bool is_narrow = tensor.dtype.bits == 16;
    View unused = view;
    unused.operand = AK_VIEW_UNUSED;
    launch.bind(Declaration::inputs[place].name, is_narrow ? unused : view)
        .bind(kHalves[place - kKey], is_narrow ? view : unused)
        .set(kFlags[place - kKey], is_narrow);
  }

  const ak_op_call& call_;
  Planner& planner_;
  AttentionProblem problem_;
  std::array<Tensor, kOperands> spread_;
  Axis group_;
  std::vector<Axis> batch_;
};

struct Attention : Declaration {
  static constexpr auto reference = reference::attention;
  static constexpr uint32_t kReadsF16 = 1U << kKey | 1U << kValue | 1U << kMask;

  static Tensor infer(const ak_op_call& call) {
    const AttentionProblem problem(call);
    return {nullptr, AK_F32, problem.shape(problem.queries, problem.results)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    AttentionPlan(call, planner).launch();
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    samples.add({dense({1, 1}), dense({1, 1}), dense({1, 1})}, dense({1, 1}));
    samples.add(
        {dense({2, 3, 19, 16}), dense({2, 1, 37, 16}), dense({2, 1, 37, 20}), dense({2, 1, 1, 37})},
        dense({2, 3, 19, 20}), {float_attribute("scale", 0.25)});
    const Tensor cache = Samples::dense(AK_F16, {2, 2, 300, 16});
    samples.add(
        {dense({2, 6, 2, 16}), cache, cache, {}, Samples::dense(AK_I32, {2, 1})},
        dense({2, 6, 2, 16}),
        {int_attribute("causal", 1), int_attribute("window", 270), float_attribute("soft_cap", 2)});
  }
};

struct AnyAttention : WithHalves<Attention, Attention::kReadsF16> {
  static void plan(const ak_op_call& call, Planner& planner) {
    if (!attend_in_tiles(call, planner)) WithHalves::plan(call, planner);
  }

  static void samples(Samples& samples) {
    WithHalves::samples(samples);
    const Tensor chunk = Samples::dense(AK_F16, {4, 2, 16}),
                 cache = Samples::dense(AK_F16, {1, 1030, 16});
    samples.add({chunk, cache, cache, Samples::dense(AK_F16, {2, 1030})}, chunk);
    for (const DLDataType type : {AK_F16, AK_BF16}) {
      for (const int64_t features : {40, 128, 256}) {
        const Tensor rows = Samples::dense(type, {2, 70, features}),
                     keys = Samples::dense(type, {1, 140, features});
        samples.add({rows, keys, keys}, rows,
                    {int_attribute("causal", 1), float_attribute("scale", 0.125)});
      }
    }
  }
};

constexpr ak_op kAttention = define_op<AnyAttention>(ak_attention_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_attention_op() { return &autokernel::ops::kAttention; }
