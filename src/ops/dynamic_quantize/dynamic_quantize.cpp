#include "schemas/dynamic_quantize.h"
#include "src/ops/dynamic_quantize/reference.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

struct DynamicQuantize : schema::dynamic_quantize::Declaration {
  static constexpr auto reference = reference::dynamic_quantize;
  static constexpr double kWorkPerThread = 24 * 1024;

  static std::vector<Tensor> infer(const ak_op_call& call) {
    require_type("input", *call.inputs[0], {AK_F32});
    return {
        {nullptr, AK_U8, shape_of(*call.inputs[0])}, {nullptr, AK_F32, {}}, {nullptr, AK_U8, {}}};
  }

  // Returns how many ranges the launches leave in the temporary.
  static int64_t find_ranges(const ak_tensor& input, Planner& planner) {
    constexpr int64_t kLongestRow = 8192;
    int64_t count = 0;
    const auto launch_rows = [&](const std::vector<Axis>& all, int64_t first) {
      for_each_part(
          all, contract::kPointwiseRank, [&](const std::vector<Axis>& axes, Offsets offsets) {
            offsets[0] += first;
            View ends = View(AK_VIEW_TEMPORARY).dimension(2, 1);
            ends.offset = 2 * count;
            int64_t rows = 1;
            for (size_t axis = 1; axis < axes.size(); ++axis)
              ends.dimension(axes[axis].extent, 2 * std::exchange(rows, rows * axes[axis].extent));
            count += rows;
            Launch launch{"f32_u8",
                          {view_of(0, axes, offsets, 0), ends},
                          {},
                          planner.threads_for(points_in(axes), kWorkPerThread)};
            launch.prepares = true;
            planner.launch({"range"}, launch);
          });
    };
    std::vector<Axis> axes = merged_axes({&input}, input.rank);
    if (axes.empty()) axes.emplace_back();
    // Long rows are cut up, so that threads can share them.
    const Axis row = axes[0];
    const int64_t pieces = row.extent / kLongestRow;
    axes[0].extent %= kLongestRow;
    if (axes[0].extent > 0) launch_rows(axes, pieces * kLongestRow * row.strides[0]);
    axes[0].extent = kLongestRow;
    axes.insert(axes.begin() + 1, {pieces, {kLongestRow * row.strides[0]}});
    if (pieces > 0) launch_rows(axes, 0);
    return count;
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor &input = *call.inputs[0], &output = *call.outputs[0];
    const bool has_elements = !is_empty(input);
    const int64_t ranges = has_elements ? find_ranges(input, planner) : 0;
    const View ends =
        View(AK_VIEW_TEMPORARY).dimension(2, 1).dimension(std::max<int64_t>(ranges, 1), 2);
    const auto launch = [&](const View& from, const View& to, double points) {
      planner.launch({"rows"}, {"f32_u8",
                                {ends, from, to, View(2), View(3)},
                                {scalar(static_cast<int32_t>(ranges))},
                                planner.threads_for(points, kWorkPerThread)});
    };
    // A GPU launches no empty grid, so the scale stands in for an element.
    if (!has_elements) return launch(View(2), View(AK_VIEW_TEMPORARY), 1);
    for_each_part(merged_axes({&input, &output}, input.rank), contract::kPointwiseRank,
                  [&](const std::vector<Axis>& axes, const Offsets& offsets) {
                    launch(view_of(0, axes, offsets, 0), view_of(1, axes, offsets, 1),
                           points_in(axes));
                  });
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    for (const Tensor& input :
         {dense(AK_F32, {9001}), dense(AK_F32, {9, 7}).transposed(0, 1), dense(AK_F32, {0})})
      samples.add_with_outputs(
          {input}, {dense(AK_U8, shape_of(input)), dense(AK_F32, {}), dense(AK_U8, {})});
  }
};

constexpr ak_op kDynamicQuantize = define_op<DynamicQuantize>(ak_dynamic_quantize_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_dynamic_quantize_op() { return &autokernel::ops::kDynamicQuantize; }
