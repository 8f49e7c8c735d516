#include <numeric>
#include <tuple>

#include "src/reference/references.h"

namespace autokernel::reference {
namespace {

// Gives `formula` the row through each element along `axis`, once for each row, and has it fill in
// the row's values and bounds.
template <class Formula>
void map_rows(const ak_op_call& call, int axis, double* values, double* bounds, Formula&& formula) {
  const ak_tensor& input = *call.inputs[0];
  const Tensor dense(nullptr, AK_F32, shape_of(input));
  for_each_index(dense.sliced(axis, 0, 1), [&](Index index) {
    std::vector<double> row;
    for (index[axis] = 0; index[axis] < input.shape[axis]; ++index[axis])
      row.push_back(read_element(input, index));
    const auto at = formula(row);
    for (index[axis] = 0; index[axis] < input.shape[axis]; ++index[axis]) {
      const int64_t place = offset_of(dense, index);
      std::tie(values[place], bounds[place]) = at(row[index[axis]], index);
    }
  });
}

double larger(double a, double b) { return a < b || std::isnan(b) ? b : a; }

}  // namespace

void reduce(const ak_op_call& call, double* values, double* bounds) {
  const ak_tensor &input = *call.inputs[0], &output = *call.outputs[0];
  const std::string_view function = attribute(call, "function").string;
  const Tensor places = broadcast_to(Tensor(nullptr, AK_F32, shape_of(output)), shape_of(input));
  const int64_t outputs = element_count(output);
  std::fill_n(values, outputs, function == "max" ? -HUGE_VAL : 0);
  for_each_index(input, [&](const Index& index) {
    const double x = read_element(input, index);
    const int64_t place = offset_of(places, index);
    values[place] = function == "max" ? larger(values[place], x) : values[place] + x;
    bounds[place] += function == "max" ? 0 : std::fabs(x);
  });
  const double count = static_cast<double>(element_count(input)) / static_cast<double>(outputs);
  for (int64_t i = 0; i < outputs; ++i) {
    const double divisor = function == "mean" ? count : 1;
    values[i] /= divisor;
    bounds[i] =
        (reduction_roundings(count) + 8) * (kRoundoff * bounds[i] / divisor + kSmallestNormal);
  }
}

void softmax(const ak_op_call& call, double* values, double* bounds) {
  const auto axis =
      static_cast<int>(from_the_front(attribute(call, "axis").integer, call.inputs[0]->rank));
  map_rows(call, axis, values, bounds, [](const std::vector<double>& row) {
    const double peak = std::accumulate(row.begin(), row.end(), -HUGE_VAL, larger);
    double total = 0;
    for (const double x : row) total += std::exp(x - peak);
    const auto count = static_cast<double>(row.size());
    return [=](double x, const Index&) {
      const double value = std::exp(x - peak) / total;
      return std::pair(value,
                       (reduction_roundings(count) + 128) * kRoundoff * value + kSmallestNormal);
    };
  });
}

void layer_norm(const ak_op_call& call, double* values, double* bounds) {
  const auto at = [&](int input, const Index& index) {
    const ak_tensor* operand = call.inputs[input];
    return operand != nullptr
               ? read_element(broadcast_to(*operand, shape_of(*call.inputs[0])), index)
               : 0;
  };
  map_rows(call, call.inputs[0]->rank - 1, values, bounds, [&](const std::vector<double>& row) {
    const auto count = static_cast<double>(row.size());
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / count;
    double variance = 0, magnitude = 0;
    for (const double x : row) {
      variance += (x - mean) * (x - mean) / count;
      magnitude += std::fabs(x) / count;
    }
    const double gain = 1 / std::sqrt(variance + number(call, "epsilon"));
    return [=](double x, const Index& index) {
      const double scale = gain * at(1, index);
      const double size =
          (std::fabs(x - mean) + magnitude) * std::fabs(scale) + std::fabs(at(2, index));
      return std::pair((x - mean) * scale + at(2, index),
                       (reduction_roundings(count) + 32) * kRoundoff * size + kSmallestNormal);
    };
  });
}

}  // namespace autokernel::reference
