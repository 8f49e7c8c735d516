#include "src/verify/sample.h"

namespace autokernel::verify {
namespace {

using Extents = std::array<int64_t, AK_MAX_OPERANDS>;

Tensor as_bytes(const std::vector<uint8_t>& bytes) {
  return {bytes.data(), {static_cast<int64_t>(bytes.size())}};
}

void fill_randomly(const Tensor& flat, int64_t valid_indices, std::mt19937& random) {
  std::uniform_real_distribution<double> real(-1, 1);
  for_each_index(flat, [&](const Index& at) {
    if (valid_indices > 0) {
      std::uniform_int_distribution<int64_t> valid(-valid_indices, valid_indices - 1);
      write_element(flat, at, static_cast<double>(valid(random)));
    } else if (is_real(flat.dtype)) {
      write_element(flat, at, real(random));
    } else {
      std::generate_n(element_address(flat, at[0]), element_bytes(flat),
                      [&] { return static_cast<char>(random()); });
    }
  });
}

// For each input of indices, the extent of their axis. The op tells a planner.
Extents index_extents(const ak_op& op, const ak_arguments& outline) {
  struct Survey : ak_planner {
    Extents extents;
  } survey{{AK_BACKEND_CPU, 1, 0, 0, {}, nullptr, nullptr, 0, 0}, {}};
  survey.try_launch = [](ak_planner*, const ak_launch*) { return 1; };
  survey.require_indices = [](ak_planner* planner, int32_t operand, int64_t extent) {
    static_cast<Survey*>(planner)->extents[operand] = extent;
    return 1;
  };
  const auto has_indices = [](const ak_operand& input) {
    return (input.flags & AK_OPERAND_INDICES) != 0;
  };
  with_op_call(op, &outline, [&](const ak_op_call& call) {
    if (std::any_of(op.inputs, op.inputs + op.input_count, has_indices)) op.plan(&call, &survey);
  });
  return survey.extents;
}

}  // namespace

Sample::Sample(Context context, const ak_op& op, const ak_arguments& outline, std::mt19937& random)
    : context_(std::move(context)), op_(op) {
  const Extents extents = index_extents(op, outline);
  on_device_.attributes.assign(outline.attributes, outline.attributes + outline.attribute_count);
  Arguments on_host = on_device_;
  on_host.inputs.resize(outline.input_count);
  on_device_.inputs.resize(outline.input_count);
  for (int i = 0; i < outline.input_count; ++i) {
    if (outline.inputs[i] == nullptr) continue;
    on_device_.inputs[i] = add(*outline.inputs[i], extents[i], random);
    on_host.inputs[i] = operands_.back().on_host;
  }
  for (int i = 0; i < outline.output_count; ++i) {
    on_device_.outputs.push_back(add(*outline.outputs[i], 0, random));
    on_host.outputs.push_back(operands_.back().on_host);
  }
  on_host.with_c_arguments([&](const ak_arguments* arguments) {
    with_op_call(op, arguments, [&](const ak_op_call& call) { expectation_.emplace(op, call); });
  });
}

Tensor Sample::add(const ak_tensor& outline, int64_t valid_indices, std::mt19937& random) {
  const int64_t size = element_bytes(outline);
  const Span span = is_empty(outline) ? Span{0, -1} : span_of(outline);
  // The sample's offset stays, so that it can ask for a misaligned view.
  const int64_t first = std::max(static_cast<int64_t>(outline.byte_offset) / size, -span.low);
  std::vector<uint8_t> bytes((first + span.high + 1) * size);
  fill_randomly({bytes.data(), outline.dtype, {first + span.high + 1}}, valid_indices, random);
  Tensor view = outline;
  view.data = bytes.data();
  view.byte_offset = first * size;
  DeviceTensor device(context_, as_bytes(bytes));
  operands_.push_back({view, std::move(bytes), std::move(device)});
  view.data = operands_.back().device.data;
  view.device = operands_.back().device.device;
  return view;
}

void Sample::reset_outputs() const {
  for (int i = 0; i < op_.output_count; ++i)
    context_.copy(as_bytes(output(i).bytes), output(i).device);
}

void Sample::check_outputs() const {
  for (int i = 0; i < op_.output_count; ++i) {
    const Operand& before = output(i);
    std::vector<uint8_t> bytes(before.bytes.size());
    context_.copy(before.device, as_bytes(bytes));
    Tensor after = before.on_host;
    after.data = bytes.data();
    expectation_->check(i, after);
    context_.copy(before.on_host, after);
    if (bytes != before.bytes) {
      fail(AK_CHECK_FAILED, "bytes outside ", op_.outputs[i].name, " of shape ", shape_text(after),
           " were written");
    }
  }
}

}  // namespace autokernel::verify
