#include "src/reference/references.h"

namespace autokernel::reference {
namespace {

struct Value {
  double exact;
  double bound = 0;
};

Value within(double exact, double roundings, double of = 0) {
  return {exact, roundings * kRoundoff * (std::fabs(exact) + std::fabs(of)) + kSmallestNormal};
}

// Gives `formula` each output element's inputs, broadcast.
template <class Formula>
void map_points(const ak_op_call& call, int count, double* values, double* bounds,
                Formula&& formula) {
  std::vector<Tensor> inputs(count);
  for (int i = 0; i < count; ++i)
    inputs[i] = broadcast_to(*call.inputs[i], shape_of(*call.outputs[0]));
  for_each_index(*call.outputs[0], [&](const Index& index) {
    std::array<double, 3> x{};
    for (int i = 0; i < count; ++i) x[i] = read_element(inputs[i], index);
    const Value value = formula(x);
    *values++ = value.exact;
    *bounds++ = value.bound;
  });
}

Value unary_of(std::string_view function, double x, double p, double q) {
  const auto clamp = [](double value, double low, double high) {
    return std::min(std::max(value, low), high);
  };
  if (function == "clamp") return within(clamp(x, p, q), 0);
  if (function == "leaky_relu") return within(x < 0 ? x * p : x, 1);
  if (function == "hard_sigmoid") return within(clamp(x * p + q, 0, 1), 4, 1 + std::fabs(q));
  if (function == "hard_swish") return within(x * clamp(x / 6 + 0.5, 0, 1), 4, x);
  if (function == "sqrt") return within(std::sqrt(x), 8);
  if (function == "exp") return within(std::exp(x), 8);
  if (function == "erf") return within(std::erf(x), 16);
  if (function == "tanh") return within(std::tanh(x), 32);
  if (function == "sigmoid") return within(1 / (1 + std::exp(-x)), 16);
  if (function == "swish") return within(x / (1 + std::exp(-p * x)), 16, x);
  if (function == "gelu") return within(x * (1 + std::erf(x / std::sqrt(2.0))) / 2, 16, x);
  return within(x * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2, 16, x);
}

Value binary_of(std::string_view function, double x, double y) {
  if (function == "multiply") return within(x * y, 1);
  if (function == "subtract") return within(x - y, 1);
  if (function == "divide") return within(x / y, 8);
  if (function == "power") {
    const double exact = std::pow(x, y);
    return within(exact, 16 + 8 * std::min(std::fabs(std::log2(std::fabs(exact))), 200.0));
  }
  if (std::isnan(x) || std::isnan(y)) return {x + y};
  return within(function == "maximum" ? std::max(x, y) : std::min(x, y), 0);
}

Value converted(double x, DLDataType type) {
  if (same_type(type, AK_BOOL)) return {x != 0 ? 1.0 : 0.0};
  if (same_type(type, AK_F32)) return within(x, 1);
  if (is_real(type)) {
    return {with_element_type(
        type, [x](auto zero) { return static_cast<double>(element_from<decltype(zero)>(x)); })};
  }
  const double limit = std::ldexp(1, type.bits - (type.code == kDLInt ? 1 : 0));
  return {std::isnan(x) ? 0
                        : std::clamp(std::trunc(x), type.code == kDLInt ? -limit : 0, limit - 1)};
}

}  // namespace

void unary(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, 1, values, bounds, [&](const auto& x) {
    return unary_of(attribute(call, "function").string, x[0], number(call, "p"), number(call, "q"));
  });
}

void binary(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, 2, values, bounds, [&](const auto& x) {
    return binary_of(attribute(call, "function").string, x[0], x[1]);
  });
}

void compare(const ak_op_call& call, double* values, double* bounds) {
  const std::string_view function = attribute(call, "function").string;
  map_points(call, 2, values, bounds, [&](const auto& x) {
    const char* outcome = x[0] < x[1]    ? "less"
                          : x[0] > x[1]  ? "greater"
                          : x[0] == x[1] ? "equal"
                                         : "none";
    return Value{function.find(outcome) != std::string_view::npos ? 1.0 : 0.0};
  });
}

void where(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, 3, values, bounds, [](const auto& x) { return Value{x[0] != 0 ? x[1] : x[2]}; });
}

void cast(const ak_op_call& call, double* values, double* bounds) {
  const bool nan_is_lowest = std::string_view(attribute(call, "nan").string) == "lowest" &&
                             call.outputs[0]->dtype.code == kDLInt;
  const bool from_bool = same_type(call.inputs[0]->dtype, AK_BOOL);
  map_points(call, 1, values, bounds, [&](const auto& x) {
    if (std::isnan(x[0]) && nan_is_lowest) return converted(-HUGE_VAL, call.outputs[0]->dtype);
    return converted(x[0], from_bool ? AK_BOOL : call.outputs[0]->dtype);
  });
}

void strided_copy(const ak_op_call& call, double* values, double* bounds) {
  map_points(call, 1, values, bounds, [](const auto& x) { return Value{x[0]}; });
}

void gather(const ak_op_call& call, double* values, double* /*bounds*/) {
  const ak_tensor &data = *call.inputs[0], &indices = *call.inputs[1];
  const int64_t axis = from_the_front(attribute(call, "axis").integer, data.rank);
  for_each_index(*call.outputs[0], [&](const Index& index) {
    Index place{}, source = index;
    std::copy_n(index.begin() + axis, indices.rank, place.begin());
    std::copy_n(index.begin() + axis + indices.rank, data.rank - axis - 1,
                source.begin() + axis + 1);
    source[axis] = checked_index(read_element(indices, place), data.shape[axis]);
    *values++ = read_element(data, source);
  });
}

void batch_norm(const ak_op_call& call, double* values, double* bounds) {
  for_each_index(*call.outputs[0], [&](const Index& index) {
    const auto of_channel = [&](int input) {
      return read_element(*call.inputs[input], {index[1]});
    };
    const double term = (read_element(*call.inputs[0], index) - of_channel(3)) /
                        std::sqrt(of_channel(4) + number(call, "epsilon")) * of_channel(1);
    const Value value = within(term + of_channel(2), 24, term);
    *values++ = value.exact;
    *bounds++ = value.bound;
  });
}

}  // namespace autokernel::reference
