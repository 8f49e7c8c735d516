#include "src/verify/expectation.h"

namespace autokernel::verify {
namespace {

bool agrees(double result, double expected, double bound, DLDataType type) {
  if (std::isnan(expected) || std::isnan(result)) return std::isnan(expected) && std::isnan(result);
  if (!is_real(type)) return std::fabs(result - expected) <= bound;
  if (bound == 0) return result == expected && std::signbit(result) == std::signbit(expected);
  if (std::isinf(expected)) return result == expected;
  if (std::isinf(result))
    return result * expected > 0 && std::fabs(expected) + bound > limits_of(type).largest;
  return std::fabs(result - expected) <= bound;
}

}  // namespace

Expectation::Expectation(const ak_op& op, const ak_op_call& call) {
  if (op.reference == nullptr) fail(AK_UNSUPPORTED, "this op has no reference");
  for (int index = 0; index < op.output_count; ++index) {
    const std::vector<double> zeros(element_count(*call.outputs[index]));
    Output& output = outputs_.emplace_back(Output{op.outputs[index].name, zeros, zeros});
    if (zeros.empty()) continue;
    const ak_status status = op.reference(&call, index, output.values.data(), output.bounds.data());
    if (status != AK_OK) fail(status, call.message);
  }
}

void Expectation::check(int output, const ak_tensor& result) const {
  const Output& expected = outputs_[output];
  size_t at = 0;
  for_each_index(result, [&](const Index& index) {
    const double value = read_element(result, index);
    if (!agrees(value, expected.values[at], expected.bounds[at], result.dtype)) {
      fail(AK_CHECK_FAILED, expected.name, " of shape ", shape_text(result), " is ", value, " at ",
           shape_text(Shape(index.begin(), index.begin() + result.rank)), "; expected ",
           expected.values[at], " within ", expected.bounds[at]);
    }
    ++at;
  });
}

}  // namespace autokernel::verify
