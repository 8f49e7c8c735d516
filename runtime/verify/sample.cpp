#include "verify/sample.h"

#include "copy.h"
#include "program_planner.h"

namespace autokernel::runtime {
namespace {

Tensor as_bytes(const std::vector<uint8_t>& bytes) {
  return {bytes.data(), {static_cast<int64_t>(bytes.size())}};
}

std::vector<uint8_t> random_bytes(const Tensor& like, std::mt19937& random) {
  std::vector<uint8_t> bytes(bytes_of(like));
  if (!is_real(like.dtype)) {
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    return bytes;
  }
  const Tensor flat(bytes.data(), like.dtype,
                    {static_cast<int64_t>(bytes.size()) / element_bytes(like)});
  std::uniform_real_distribution<double> real(-1, 1);
  for_each_index(flat, [&](const Index& index) { write_element(flat, index, real(random)); });
  return bytes;
}

}  // namespace

Sample::Sample(std::shared_ptr<Context> context, BoundCall call, std::mt19937& random)
    : context_(std::move(context)), on_host_(call), on_device_(std::move(call)) {
  const std::vector<IndexRange> ranges = index_ranges(on_host_);
  for (int index = 0; index < on_host_.operand_count(); ++index) {
    if (on_host_.tensor(index) == nullptr) continue;
    Tensor tensor = *on_host_.tensor(index);
    // The sample's offset stays, so that it can ask for a misaligned view.
    const uint64_t offset = std::max<uint64_t>(tensor.byte_offset, -Reach(tensor).begin);
    const Tensor whole(nullptr, tensor.dtype,
                       {static_cast<int64_t>(offset + Reach(tensor).end) / element_bytes(tensor)});
    Operand& operand = operands_.emplace_back(Operand{index, random_bytes(whole, random), nullptr});
    for (const IndexRange& range : ranges) {
      if (range.operand != index) continue;
      const Tensor indices = located_at(whole, {operand.bytes.data(), 0});
      std::uniform_int_distribution<int64_t> valid(-range.extent, range.extent - 1);
      for_each_index(indices, [&](const Index& at) {
        write_element(indices, at, static_cast<double>(valid(random)));
      });
    }
    operand.device = context_->device_memory().own(operand.bytes.size());
    copy_tensor(*context_, as_bytes(operand.bytes), device_bytes(operand));
    on_host_.set_tensor(index, located_at(tensor, {operand.bytes.data(), offset}));
    tensor.device = context_->place();
    on_device_.set_tensor(index, located_at(tensor, {operand.device.get(), offset}));
  }
  expectation_.emplace(on_host_);
}

Tensor Sample::device_bytes(const Operand& operand) const {
  Tensor bytes = located_at(as_bytes(operand.bytes), {operand.device.get(), 0});
  bytes.device = context_->place();
  return bytes;
}

void Sample::reset_outputs() {
  for (const Operand& operand : operands_) {
    if (!on_host_.is_output(operand.index)) continue;
    copy_tensor(*context_, as_bytes(operand.bytes), device_bytes(operand));
  }
}

void Sample::check_outputs() {
  for (const Operand& operand : operands_) {
    if (!on_host_.is_output(operand.index)) continue;
    std::vector<uint8_t> bytes(operand.bytes.size());
    copy_tensor(*context_, device_bytes(operand), as_bytes(bytes));
    const Tensor& before = *on_host_.tensor(operand.index);
    const Tensor after = located_at(before, {bytes.data(), before.byte_offset});
    expectation_->check(operand.index - on_host_.op().input_count, after);
    copy_tensor(*context_, before, after);
    if (bytes != operand.bytes) {
      fail(AK_CHECK_FAILED, "bytes outside ", on_host_.schema(operand.index).name, " of shape ",
           shape_text(before), " were written");
    }
  }
}

}  // namespace autokernel::runtime
