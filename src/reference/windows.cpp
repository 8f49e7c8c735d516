#include "src/reference/references.h"

namespace autokernel::reference {
namespace {

// Calls `visit` with each tap of the window at an output pixel, and its row and column in the
// input.
template <class Visit>
void for_each_tap(const ak_op_call& call, const Index& at, int64_t height, int64_t width,
                  Visit&& visit) {
  const auto integer = [&](const char* name) { return attribute(call, name).integer; };
  const int64_t top = at[2] * integer("stride_y") - integer("pad_top");
  const int64_t left = at[3] * integer("stride_x") - integer("pad_left");
  const int64_t down = integer("dilation_y"), across = integer("dilation_x");
  for (int64_t v = 0; v < height; ++v) {
    for (int64_t u = 0; u < width; ++u) visit(v, u, top + v * down, left + u * across);
  }
}

bool is_inside(const ak_tensor& input, int64_t y, int64_t x) {
  return y >= 0 && y < input.shape[2] && x >= 0 && x < input.shape[3];
}

// The sum of each filter's magnitudes, or zeros unless Winograd's method is allowed.
std::vector<double> winograd_gains(const ak_op_call& call) {
  const ak_tensor& weights = *call.inputs[1];
  std::vector<double> gains(weights.shape[0]);
  if (attribute(call, "allow_winograd").integer == 0) return gains;
  for_each_index(weights,
                 [&](const Index& at) { gains[at[0]] += std::fabs(read_element(weights, at)); });
  return gains;
}

}  // namespace

void conv(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &input = *call.inputs[0], &weights = *call.inputs[1], &output = *call.outputs[0];
  const int64_t channels = weights.shape[1],
                filters = weights.shape[0] / attribute(call, "groups").integer;
  const auto depth = static_cast<double>(channels * weights.shape[2] * weights.shape[3]);
  const bool in_f16 = attribute(call, "allow_f16").integer != 0;
  const double cut = in_f16 || attribute(call, "allow_tf32").integer != 0 ? 0x1p-9 : 0;
  const std::vector<double> gains = winograd_gains(call);
  for_each_index(output, [&](const Index& at) {
    double sum = 0, magnitude = 0, largest = 0;
    const auto add_term = [&](double term) {
      sum += term;
      magnitude += std::fabs(term);
    };
    for_each_tap(
        call, at, weights.shape[2], weights.shape[3],
        [&](int64_t v, int64_t u, int64_t y, int64_t x) {
          for (int64_t c = 0; c < channels && is_inside(input, y, x); ++c) {
            const double pixel = read_element(input, {at[0], at[1] / filters * channels + c, y, x});
            const double weight = read_element(weights, {at[1], c, v, u});
            add_term(pixel * weight);
            largest = std::max(largest, std::fabs(pixel));
            if (in_f16)
              *bounds += 0x1p-25 * (std::fabs(pixel) + std::fabs(weight));  // Its subnormals.
          }
        });
    if (call.inputs[2] != nullptr) add_term(read_element(*call.inputs[2], {at[1]}));
    if (call.inputs[3] != nullptr)
      add_term(read_element(broadcast_to(*call.inputs[3], shape_of(output)), at));
    *values = sum;
    *bounds += ((product_roundings(depth, cut > 0) + 8) * kRoundoff + cut) * magnitude +
               (depth + 8) * kSmallestNormal;
    if (gains[at[1]] > 0) *bounds += 1024 * kRoundoff * largest * gains[at[1]];
    activate(call, *values++, *bounds++);
  });
}

void pool(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& input = *call.inputs[0];
  const auto integer = [&](const char* name) { return attribute(call, name).integer; };
  const bool averages = std::string_view(attribute(call, "function").string) == "average";
  for_each_index(*call.outputs[0], [&](const Index& at) {
    double sum = 0, magnitude = 0, count = 0, largest = -HUGE_VAL;
    for_each_tap(call, at, integer("size_y"), integer("size_x"),
                 [&](int64_t, int64_t, int64_t y, int64_t x) {
                   if (is_inside(input, y, x)) {
                     const double value = read_element(input, {at[0], at[1], y, x});
                     sum += value;
                     magnitude += std::fabs(value);
                     if (largest < value || std::isnan(value)) largest = value;
                     ++count;
                   } else if (integer("count_padding") != 0 &&
                              y < input.shape[2] + integer("pad_bottom") &&
                              x < input.shape[3] + integer("pad_right")) {
                     ++count;
                   }
                 });
    *values++ = averages ? sum / std::max(count, 1.0) : largest;
    *bounds++ =
        (averages ? (reduction_roundings(count) + 8) * kRoundoff * magnitude / std::max(count, 1.0)
                  : 0) +
        kSmallestNormal;
  });
}

void resample(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor& input = *call.inputs[0];
  const Index taps{call.inputs[1]->shape[1], call.inputs[3]->shape[1]};
  for_each_index(*call.outputs[0], [&](const Index& at) {
    for_each_index(taps.data(), 2, [&](const Index& tap) {
      Index source = at;
      double weight = 1;
      for (const int axis : {0, 1}) {
        const Index entry{at[2 + axis], tap[axis]};
        source[2 + axis] =
            checked_index(read_element(*call.inputs[1 + 2 * axis], entry), input.shape[2 + axis]);
        weight *= read_element(*call.inputs[2 + 2 * axis], entry);
      }
      const double term = weight != 0 ? weight * read_element(input, source) : 0;
      *values += term;
      *bounds += (reduction_roundings(static_cast<double>(taps[0] * taps[1])) + 2) *
                 (kRoundoff * std::fabs(term) + kSmallestNormal);
    });
    ++values;
    ++bounds;
  });
}

}  // namespace autokernel::reference
