// Plans the convolutions whose weights were packed for Winograd's method.
#include "src/ops/conv/problem.h"

namespace autokernel::ops::convolution {
namespace {

constexpr int64_t kBlockFilters = contract::kBlockFilters;

// Tiles come in strips of this many, and a task's sums fill half of a small second-level cache.
constexpr int64_t kStripTiles = 6;
constexpr int64_t kTaskSums = 72 << 10;

// Each thread's share of a round's transformed input.
constexpr int64_t kRoundFloats = 256 << 10;

// How many times the energy of a window its tile may have. Rounding errors then grow at most 32
// times, and in trained networks hardly a tile is past it.
constexpr float kMostSpread = 1024;

// The guard of 4 by 4 tiles sees all channels at once, so it cannot speak for a filter that is deaf
// to some. And weights of a few bits, as in a box filter, are meant to give exact sums.
bool look_trained(const Filters& filters) {
  const Tensor& weights = filters.weights;
  const auto* data = reinterpret_cast<const float*>(element_address(weights));
  std::vector<float> sizes(filters.count * filters.channels), gains(filters.channels);
  uint32_t low_bits = 0;
  for_each_index(weights, [&](const Index& at) {
    const float weight = std::fabs(data[offset_of(weights, at)]);
    float& size = sizes[at[0] * filters.channels + at[1]];
    size = std::max(size, weight);
    gains[at[1]] = std::max(gains[at[1]], weight);
    uint32_t bits = 0;
    std::memcpy(&bits, &weight, sizeof bits);
    low_bits |= bits & 0x7ffff;
  });
  for (int64_t filter = 0; filter < filters.count; ++filter) {
    float least = HUGE_VALF, most = 0;
    for (int64_t channel = 0; channel < filters.channels; ++channel) {
      if (gains[channel] == 0) continue;
      const float share = sizes[filter * filters.channels + channel] / gains[channel];
      least = std::min(least, share);
      most = std::max(most, share);
    }
    if (least < most * 0x1p-14F) return false;
  }
  return low_bits != 0;
}

// Larger tiles save more products, and make the weights 4 times their size instead of 1.8. Wide
// layers have small images, so reading their weights is what takes the time.
int side_for(const Filters& filters) {
  const bool is_on_host = filters.weights.device.device_type == kDLCPU;
  return filters.channels * filters.count <= 96 << 10 && is_on_host && look_trained(filters) ? 4
                                                                                             : 2;
}

Tensor blocks_for(const Filters& filters, int side) {
  const int64_t points = side + 2;
  return {nullptr,
          AK_F32,
          {divide_up(filters.count, kBlockFilters), points, points, kBlockFilters / kPanelWidth,
           filters.channels, kPanelWidth}};
}

// They follow the blocks.
View gains_view(int32_t place, const Filters& filters, const Tensor& blocks) {
  View view = View(place).dimension(filters.channels, 1);
  view.offset = element_count(blocks);
  return view;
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
         (filters.channels >= 32 || filters.count > 32) &&
         filters.channels <= deepest_plain_sum() &&
         filters.channels * (filters.count + kBlockFilters) <= AK_MAX_ELEMENTS / 37;
}

Tensor pack_for_winograd(const Filters& filters, Planner& planner) {
  const int side = side_for(filters);
  const Tensor blocks = blocks_for(filters, side);
  planner.launch({side == 4 ? "pack_winograd4" : "pack_winograd2"},
                 {"f32",
                  {image_view(kWeights, filters.weights), packed_view(kOutput, blocks),
                   gains_view(kOutput, filters, blocks)},
                  {},
                  planner.threads_for(static_cast<double>(element_count(blocks)), 64e3)});
  Tensor storage(nullptr, AK_F32, {element_count(blocks) + filters.channels});
  storage.layout = kTransformed + side;
  return storage;
}

void launch_winograd(const Problem& problem, const ak_tensor& output, Launch launch,
                     Planner& planner) {
  const Filters& filters = problem.filters;
  const auto side = static_cast<int>(filters.weights.layout - kTransformed);
  const int64_t points = int64_t{side + 2} * (side + 2);
  const int64_t tiles =
      output.shape[0] * divide_up(output.shape[2], side) * divide_up(output.shape[3], side);
  const int64_t most_in_task = kTaskSums / (points * kBlockFilters) / kStripTiles * kStripTiles;
  const int64_t round = in_even_parts(
      tiles,
      std::max(kRoundFloats * launch.threads / (points * filters.channels), 2 * most_in_task));
  // As many tasks as give each thread the same number.
  const auto task_tiles = [&](int64_t task_filters) {
    const int64_t blocks = divide_up(filters.count, task_filters);
    const int64_t tasks =
        divide_up(blocks * divide_up(round, most_in_task), launch.threads) * launch.threads;
    return in_even_parts(round, divide_up(round, divide_up(tasks, blocks)));
  };

  const Tensor weights = blocks_for(filters, side);
  launch.bind("weights", packed_view(kWeights, weights))
      .bind("gains", gains_view(kWeights, filters, weights));
  // The guard takes each window to hold a pixel.
  const bool has_empty_windows = std::max({problem.across.before, problem.across.after,
                                           problem.down.before, problem.down.after}) > 2;
  launch.set("round_tiles", round).set("spread", has_empty_windows ? 0.0F : kMostSpread);
  // With few tiles, a thread waits for its weights. Narrow tasks give each thread fewer to read.
  const bool waits_for_weights = divide_up(filters.count, kBlockFilters) < launch.threads &&
                                 tiles <= int64_t{2} * kStripTiles * launch.threads;
  if ((suits_narrow_tiles(filters.count) || waits_for_weights) &&
      planner.try_launch(side == 4 ? "narrow_winograd4" : "narrow_winograd2",
                         launch.set("task_tiles", task_tiles(kBlockFilters / 2))))
    return;
  planner.launch({side == 4 ? "winograd4" : "winograd2"},
                 launch.set("task_tiles", task_tiles(kBlockFilters)));
}

}  // namespace autokernel::ops::convolution
