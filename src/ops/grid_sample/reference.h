#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

// Along one axis. The coordinate is worked out in f32, so that ties fall on the same side.
inline std::vector<std::pair<int64_t, double>> grid_taps(const ak_op_call& call, double coordinate,
                                                         int64_t extent) {
  const std::string_view mode = attribute(call, "mode").string;
  const std::string_view padding = attribute(call, "padding").string;
  const int64_t aligns = attribute(call, "align_corners").integer != 0 ? 1 : 0;
  const auto single = [](double value) -> double { return static_cast<float>(value); };
  const double stretched = single(single(coordinate + 1) * static_cast<double>(extent - aligns));
  const double centre = single(stretched - static_cast<double>(1 - aligns)) / 2;
  const int64_t count = mode == "nearest" ? 1 : mode == "linear" ? 2 : 4;
  const auto first =
      static_cast<int64_t>(count == 1 ? std::nearbyint(centre) : std::floor(centre)) - count / 4;
  std::vector<std::pair<int64_t, double>> taps;
  for (int64_t place = first; place < first + count; ++place) {
    const double d = std::fabs(centre - static_cast<double>(place));
    const double cubic =
        d < 1 ? (1.25 * d - 2.25) * d * d + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2);
    int64_t source = place;
    while (padding == "reflection" && extent > 1 && (source < 0 || source >= extent))
      source = source < 0 ? aligns - 1 - source : 2 * extent - 1 - aligns - source;
    if (padding == "zeros" && (place < 0 || place >= extent)) continue;
    taps.emplace_back(std::clamp<int64_t>(source, 0, extent - 1), count == 1   ? 1
                                                                  : count == 2 ? 1 - d
                                                                               : cubic);
  }
  return taps;
}

inline void grid_sample(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &input = *call.inputs[0], &grid = *call.inputs[1];
  const int axes = input.rank - 2;
  for_each_index(*call.outputs[0], [&](const Index& at) {
    Index point{at[0]}, counts{};
    std::copy_n(at.begin() + 2, axes, point.begin() + 1);
    std::array<std::vector<std::pair<int64_t, double>>, 3> taps;
    for (int axis = 0; axis < axes; ++axis) {
      point[axes + 1] = axes - 1 - axis;
      taps[axis] = grid_taps(call, read_element(grid, point), input.shape[2 + axis]);
      counts[axis] = static_cast<int64_t>(taps[axis].size());
    }
    for_each_index(counts.data(), axes, [&](const Index& tap) {
      Index source = at;
      double weight = 1;
      for (int axis = 0; axis < axes; ++axis) {
        source[2 + axis] = taps[axis][tap[axis]].first;
        weight *= taps[axis][tap[axis]].second;
      }
      if (weight != 0) *values += weight * read_element(input, source);
      *bounds += 64 * kRoundoff * std::fabs(read_element(input, source));
    });
    ++values;
    *bounds++ += kSmallestNormal;
  });
}

}  // namespace autokernel::reference
