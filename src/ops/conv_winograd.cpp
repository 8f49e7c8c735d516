// Plans the convolutions whose weights were packed for Winograd's method.
#include "src/ops/conv_problem.h"
#include "src/ops/gemm_problem.h"
#include "src/ops/gemm_variants.h"

namespace autokernel::ops::convolution {
namespace {

using gemm::divide_up;
using gemm::kPanelWidth;

// As in schedules/winograd.h.
constexpr int64_t kBlockFilters = 64;

// Tiles come in strips of this many, and a task's sums fill half of a small second-level cache.
constexpr int64_t kStripTiles = 6;
constexpr int64_t kTaskSums = 72 << 10;

// Each thread's share of a round's transformed input.
constexpr int64_t kRoundFloats = 256 << 10;

// Larger tiles save more products, and make the weights 4 times their size instead of 1.8. Wide
// layers have small images, so reading their weights is what takes the time.
int side_for(const Filters& filters) {
  return filters.channels * filters.count <= 96 << 10 ? 4 : 2;
}

Tensor blocks_for(const Filters& filters) {
  const int64_t points = side_for(filters) + 2;
  return {nullptr,
          AK_F32,
          {divide_up(filters.count, kBlockFilters), points, points, kBlockFilters / kPanelWidth,
           filters.channels, kPanelWidth}};
}

int64_t in_even_parts(int64_t count, int64_t most) {
  return std::min(divide_up(divide_up(count, divide_up(count, most)), kStripTiles) * kStripTiles,
                  count);
}

}  // namespace

bool suits_winograd(const ak_op_call& call, const Filters& filters) {
  const auto is_one = [](const ak_attribute& step) { return step.integer == 1; };
  return call.attributes[kAllowWinograd].integer != 0 &&
         std::all_of(call.attributes, call.attributes + 4, is_one) &&
         filters.weights.shape[2] == 3 && filters.weights.shape[3] == 3 && filters.groups == 1 &&
         filters.channels >= 8 && filters.count >= 16 &&
         filters.channels * (filters.count + kBlockFilters) <= AK_MAX_ELEMENTS / 36;
}

Tensor pack_for_winograd(const Filters& filters, Planner& planner) {
  Tensor blocks = blocks_for(filters);
  blocks.layout = kTransformed;
  planner.launch({side_for(filters) == 4 ? "pack_winograd4" : "pack_winograd2"},
                 {"f32",
                  {image_view(kWeights, filters.weights), packed_view(kOutput, blocks)},
                  {},
                  planner.threads_for(static_cast<double>(element_count(blocks)), 64e3)});
  return blocks;
}

void launch_winograd(const Problem& problem, const ak_tensor& output, Launch launch,
                     Planner& planner) {
  const Filters& filters = problem.filters;
  const int side = side_for(filters);
  const int64_t points = int64_t{side + 2} * (side + 2);
  const int64_t tiles =
      output.shape[0] * divide_up(output.shape[2], side) * divide_up(output.shape[3], side);
  const int64_t most_in_task = kTaskSums / (points * kBlockFilters) / kStripTiles * kStripTiles;
  const int64_t round = in_even_parts(
      tiles,
      std::max(kRoundFloats * launch.threads / (points * filters.channels), 2 * most_in_task));
  // As many tasks as give each thread the same number.
  const int64_t blocks = divide_up(filters.count, kBlockFilters);
  const int64_t tasks =
      divide_up(blocks * divide_up(round, most_in_task), launch.threads) * launch.threads;
  const int64_t task = in_even_parts(round, divide_up(round, divide_up(tasks, blocks)));

  launch.views[1] = packed_view(kWeights, blocks_for(filters));
  launch.scalars = {scalar(problem.across.before), scalar(problem.down.before)};
  launch.scalars.insert(launch.scalars.end(), problem.scalars.begin() + kWindowAttributes,
                        problem.scalars.end());
  launch.scalars.insert(launch.scalars.end(),
                        {scalar(static_cast<int32_t>(round)), scalar(static_cast<int32_t>(task))});
  planner.launch({side == 4 ? "winograd4" : "winograd2"}, launch);
}

}  // namespace autokernel::ops::convolution
