#include "src/ops/conv/bands.h"

namespace autokernel::ops::convolution {
namespace {

// Each band is a launch, and reads its weights anew.
constexpr int kMostTaps = 5;
constexpr double kMostShare = 0.85;

// The first tap of an output's window that is in the image, and how many are.
std::pair<int32_t, int32_t> live_taps(const Slide& slide, int64_t output) {
  int32_t first = 0, count = 0;
  for (int32_t tap = 0; tap < slide.size; ++tap) {
    const int64_t place = output * slide.stride + int64_t{tap} * slide.dilation - slide.before;
    first += place < 0 ? 1 : 0;
    count += place >= 0 && place < slide.inputs ? 1 : 0;
  }
  return {first, count};
}

// The weights of one row of taps are one run, whose ends can go too if no output needs them.
void trim_across(Band& band) {
  Slide& across = band.problem.across;
  while (across.size > 1 && across.before >= across.dilation &&
         live_taps(across, across.outputs - 1).first > 0) {
    across.before -= across.dilation;
    --across.size;
    band.first_weight += band.problem.filters.channels;
  }
  while (across.size > 1 && across.after >= across.dilation &&
         int64_t{across.size - 1} * across.dilation - across.before >= across.inputs) {
    across.after -= across.dilation;
    --across.size;
  }
}

}  // namespace

std::vector<Band> bands_of(const Problem& whole) {
  const Slide& down = whole.down;
  if (down.dilation == 1 || std::max(down.size, whole.across.size) > kMostTaps ||
      down.outputs > down.dilation * int64_t{4} * kMostTaps)
    return {};
  std::vector<Band> bands;
  double work = 0;
  for (int32_t row = 0, end = 0; row < down.outputs; row = end) {
    const auto taps = live_taps(down, row);
    if (taps.second == 0) return {};
    while (end < down.outputs && live_taps(down, end) == taps) ++end;
    Band& band = bands.emplace_back(Band{whole, row});
    Problem& part = band.problem;
    band.first_input_row =
        int64_t{row} * down.stride + int64_t{taps.first} * down.dilation - down.before;
    band.first_weight = int64_t{taps.first} * whole.across.size * whole.filters.channels;
    part.down.size = taps.second;
    part.down.before = part.down.after = 0;
    part.output.shape[2] = part.down.outputs = end - row;
    part.input.shape[2] = part.down.inputs =
        (end - row - 1) * down.stride + (taps.second - 1) * down.dilation + 1;
    if (taps.second == 1) trim_across(band);
    part.filters.depth = part.filters.channels * part.down.size * part.across.size;
    work += static_cast<double>(part.filters.depth) * part.down.outputs;
  }
  if (work > kMostShare * static_cast<double>(whole.filters.depth) * down.outputs) bands.clear();
  return bands;
}

}  // namespace autokernel::ops::convolution
