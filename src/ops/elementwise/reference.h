#pragma once

#include "src/ops/elementwise/program.h"
#include "src/ops/shared/reference_points.h"

namespace autokernel::reference {

inline Value function_of(std::string_view function, double x, double p, double q) {
  const auto truth = [](bool holds) { return Value{holds ? 1.0 : 0.0}; };
  if (function == "copy") return {x};
  if (function == "add") return within(x + p, 1);
  if (function == "negate") return {-x};
  if (function == "abs") return {std::fabs(x)};
  if (function == "floor") return {std::floor(x)};
  if (function == "ceil") return {std::ceil(x)};
  if (function == "sin") return within(std::sin(x), 4, std::min(std::fabs(x), 1.0));
  if (function == "cos") return within(std::cos(x), 4, 1);
  if (function == "atan") return within(std::atan(x), 16);
  if (function == "log") return within(std::log(x), 16);
  if (function == "log1p") return within(std::log1p(x), 16);
  if (function == "expm1") return within(std::expm1(x), 32);
  if (function == "round") return {std::nearbyint(x)};
  if (function == "remainder") return within(std::fmod(x, p), 0);
  if (function == "where") return {x != 0 ? p : q};
  if (function == "equal") return truth(x == p);
  if (function == "less") return truth(x < p);
  if (function == "less_equal") return truth(x <= p);
  if (function == "is_nan") return truth(std::isnan(x));
  if (function == "not") return truth(x == 0);
  if (function == "and") return truth(x != 0 && p != 0);
  if (function == "or") return truth(x != 0 || p != 0);
  const bool is_binary =
      std::count(contract::kBinary.begin(), contract::kBinary.end(), function) > 0;
  return is_binary ? binary_of(function, x, p) : unary_of(function, x, p, q);
}

// A step's own error, and how far its operands' errors can move it.
inline Value step_of(std::string_view function, const std::array<Value, 3>& operands) {
  const auto at = [&](int corner) {
    const auto moved = [&](int i) {
      if (corner < 0 || operands[i].bound == 0) return operands[i].exact;
      return operands[i].exact + (((corner >> i) & 1) != 0 ? 1 : -1) * operands[i].bound;
    };
    return function_of(function, moved(0), moved(1), moved(2));
  };
  Value result = at(-1);
  double drift = 0;
  for (int corner = 0; corner < 8; ++corner)
    drift = std::fmax(drift, std::fabs(at(corner).exact - result.exact));
  result.bound = std::isfinite(result.exact) ? result.bound + drift : 0;
  return result;
}

inline void elementwise(const ak_op_call& call, double* values, double* bounds) {
  using namespace ops::program;
  const Program program(attribute(call, "program").string);
  const Shape shape = shape_of(*call.outputs[0]);
  for_each_index(*call.outputs[0], [&](const Index& index) {
    std::vector<Value> known(kInputs, Value{0});
    for (int i = 0; i < kInputs; ++i) {
      if (call.inputs[i] == nullptr) continue;
      const double x = read_element(broadcast_to(*call.inputs[i], shape), index);
      known[i] = {i < kFloatInputs || x == 0 ? x : 1};
    }
    for (const auto& [function, at] : program.steps) {
      known.push_back(function == 0 ? Value{program.numbers[at[0]]}
                                    : step_of(kFunctions[function].name,
                                              {known[at[0]], known[at[1]], known[at[2]]}));
    }
    *values++ = known.back().exact;
    *bounds++ = known.back().bound;
  });
}

}  // namespace autokernel::reference
