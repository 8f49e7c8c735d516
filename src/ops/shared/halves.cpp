#include "src/ops/shared/halves.h"

#include <numeric>

#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/redirection.h"

namespace autokernel::ops {
namespace {

bool is_widened(const ak_tensor* tensor, int32_t place, uint32_t reads_f16) {
  return is_narrow(tensor) && !(same_type(tensor->dtype, AK_F16) && (reads_f16 >> place & 1) != 0);
}

// With no gaps, and the axes in the same order. What is broadcast stays so.
Tensor compact_f32(const ak_tensor& tensor) {
  Tensor copy(nullptr, AK_F32, shape_of(tensor));
  copy.device = tensor.device;
  std::vector<int> axes(tensor.rank);
  std::iota(axes.rbegin(), axes.rend(), 0);
  std::stable_sort(axes.begin(), axes.end(), [&](int a, int b) {
    return std::abs(tensor.strides[a]) < std::abs(tensor.strides[b]);
  });
  int64_t stride = 1;
  for (const int axis : axes)
    copy.strides[axis] =
        tensor.strides[axis] == 0 ? 0 : std::exchange(stride, stride * tensor.shape[axis]);
  return copy;
}

Tensor without_repeats(Tensor tensor) {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.strides[axis] == 0) tensor.shape[axis] = 1;
  }
  return tensor;
}

void plan_cast(Planner& planner, const Tensor& from, Redirection::Place source, const Tensor& to,
               Redirection::Place destination) {
  if (is_empty(from)) return;
  const Tensor input = without_repeats(from), output = without_repeats(to);
  const std::array<const ak_tensor*, 2> operands{&input, &output};
  const std::string type = type_name(to.dtype);
  const std::array attributes{string_attribute("to", type.c_str()),
                              string_attribute("nan", "zero")};
  std::array<char, AK_MESSAGE_SIZE> message{};
  const ak_op_call call{operands.data(), &operands[1], attributes.data(), message.data()};
  Redirection redirected(planner.get(), ak_cast_op(), {source, destination});
  if (const ak_status status = ak_cast_op()->plan(&call, &redirected); status != AK_OK)
    fail(status, message.data());
}

}  // namespace

bool is_narrow(const ak_tensor* tensor) {
  return tensor != nullptr && is_real(tensor->dtype) && tensor->dtype.bits == 16 &&
         tensor->layout < AK_LAYOUT_FIRST_OP_DEFINED;
}

bool WidenedCall::is_needed(const ak_op_call& call, int32_t inputs, uint32_t reads_f16) {
  for (int32_t i = 0; i < inputs; ++i) {
    if (is_widened(call.inputs[i], i, reads_f16)) return true;
  }
  return false;
}

WidenedCall::WidenedCall(const ak_op_call& call, int32_t inputs, uint32_t reads_f16)
    : given_(call),
      inputs_(inputs),
      widened_{operands_.data(), &operands_[inputs], call.attributes, call.message} {
  // A GPU's widest access needs whole vectors of these.
  constexpr int64_t kAlignment = 64;

  for (int32_t i = 0; i < inputs + (call.outputs != nullptr ? 1 : 0); ++i) {
    operands_[i] = i < inputs ? call.inputs[i] : call.outputs[0];
    starts_[i] = -1;
    if (!is_widened(operands_[i], i, reads_f16)) continue;
    operands_[i] = &(copies_[i] = compact_f32(*operands_[i]));
    starts_[i] = std::exchange(
        end_,
        end_ + divide_up(element_count(without_repeats(copies_[i])), kAlignment) * kAlignment);
  }
  if (end_ > AK_MAX_ELEMENTS)
    fail(AK_TOO_LARGE, "together, the f16 and bf16 tensors are past the limit of ", AK_MAX_ELEMENTS,
         " elements");
}

Tensor WidenedCall::narrowed(Tensor result) const {
  if (same_type(result.dtype, AK_F32) && is_narrow(given_.inputs[0]))
    result.dtype = given_.inputs[0]->dtype;
  return result;
}

void WidenedCall::plan(Planner& planner, void (*plan)(const ak_op_call&, Planner&)) const {
  std::vector<Redirection::Place> places;
  for (int32_t i = 0; i <= inputs_; ++i) {
    places.push_back(starts_[i] < 0 ? Redirection::Place{i, 0}
                                    : Redirection::Place{AK_VIEW_TEMPORARY, starts_[i]});
    if (starts_[i] >= 0 && i < inputs_)
      plan_cast(planner, *given_.inputs[i], {i, 0}, copies_[i], places[i]);
  }
  Redirection redirected(planner.get(), nullptr, places);
  redirected.temporary_start = 4 * end_;
  Planner inner(redirected);
  plan(widened_, inner);
  if (starts_[inputs_] >= 0)
    plan_cast(planner, copies_[inputs_], places[inputs_], *given_.outputs[0], {inputs_, 0});
}

bool plan_in_halves(const ak_op_call& call, int32_t inputs, Planner& planner,
                    void (*plan)(const ak_op_call&, Planner&), bool knows_halves,
                    uint32_t wide_inputs) {
  const DLDataType type = call.outputs[0]->dtype;
  if (planner.on_cpu() || !is_narrow(call.outputs[0])) return false;
  std::array<Tensor, AK_MAX_OPERANDS> as_f32;
  std::array<const ak_tensor*, AK_MAX_OPERANDS> seen{};
  std::vector<Redirection::Place> places;
  for (int32_t i = 0; i <= inputs; ++i) {
    const ak_tensor* given = seen[i] = i < inputs ? call.inputs[i] : call.outputs[0];
    places.push_back({i, 0});
    if (given == nullptr || !is_real(given->dtype)) continue;
    if (!same_type(given->dtype, (wide_inputs >> i & 1) != 0 ? AK_F32 : type)) return false;
    if (!knows_halves) seen[i] = &(as_f32[i] = retyped(*given, AK_F32));
  }
  const std::string name = type_name(type) + (wide_inputs != 0 ? "_f32" : "");
  Redirection redirected(planner.get(), nullptr, places);
  redirected.types = name.c_str();
  Planner inner(redirected);
  try {
    plan({seen.data(), &seen[inputs], call.attributes, call.message}, inner);
  } catch (const Error& error) {
    if (redirected.has_launched || error.status() != AK_UNSUPPORTED) throw;
    return false;
  }
  return true;
}

void allow_for_rounding(const ak_tensor& output, const double* values, double* bounds) {
  if (!is_narrow(&output)) return;
  const double unit = std::ldexp(1.0, -limits_of(output.dtype).digits),
               smallest = same_type(output.dtype, AK_F16) ? 0x1p-25 : 0x1p-126;
  for (int64_t i = 0; i < element_count(output); ++i)
    bounds[i] += unit * (std::fabs(values[i]) + bounds[i]) + smallest;
}

void add_samples_with_halves(Samples& samples, void (*list)(Samples&)) {
  struct Narrowing : ak_sample_sink {
    Samples* samples;
    bool is_done;
  } sink{{nullptr}, &samples, false};
  sink.add = [](ak_sample_sink* raw, const ak_arguments* arguments) {
    auto& self = *static_cast<Narrowing*>(raw);
    self.samples->add(*arguments);
    if (arguments->inputs[0] == nullptr || !same_type(arguments->inputs[0]->dtype, AK_F32) ||
        std::exchange(self.is_done, true))
      return;
    for (const DLDataType type : {AK_F16, AK_BF16}) {
      std::vector<const ak_tensor*> operands(arguments->inputs,
                                             arguments->inputs + arguments->input_count);
      operands.push_back(arguments->outputs[0]);
      std::vector<Tensor> narrow(operands.size());
      for (size_t i = 0; i < operands.size(); ++i) {
        if (operands[i] != nullptr && same_type(operands[i]->dtype, AK_F32))
          operands[i] = &(narrow[i] = retyped(*operands[i], type));
      }
      ak_arguments changed = *arguments;
      changed.inputs = operands.data();
      changed.outputs = &operands.back();
      self.samples->add(changed);
    }
  };
  Samples narrowing(sink);
  list(narrowing);
}

}  // namespace autokernel::ops
