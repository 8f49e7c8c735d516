#include "runtime/call/route.h"

#include "runtime/core/copy.h"

namespace autokernel::runtime {

Route::Route(Context& context, const BoundCall& call, PlanRequest request)
    : on_device_(request.on_device) {
  std::optional<BoundCall> moved;
  for (int operand = 0; operand < call.operand_count(); ++operand) {
    if (operand == call.op().input_count) first_output_byte_ = staging_bytes_;
    const Tensor* tensor = call.tensor(operand);
    if (tensor == nullptr) continue;
    if (on_host(*tensor) != on_device_) {
      writes_directly_ |= call.is_output(operand);
      continue;
    }
    if (tensor->layout >= AK_LAYOUT_FIRST_OP_DEFINED) {
      fail(AK_UNSUPPORTED, call.schema(operand).name, " was packed for ",
           on_device_ ? "the CPU" : "the device");
    }
    Tensor copy = located_at(compacted(*tensor), {nullptr, staging_bytes_});
    copy.device = on_device_ ? context.place() : DLDevice{kDLCPU, 0};
    staging_bytes_ += round_up(bytes_of(copy), Memory::kAlignment);
    if (staging_bytes_ / indexed_bytes(copy) > AK_MAX_ELEMENTS &&
        !has_addresses(copy.device.device_type)) {
      fail(AK_TOO_LARGE, "the host tensors together are past the limit of ", AK_MAX_ELEMENTS,
           " elements in one device buffer");
    }
    staged_.push_back({operand, copy});
    if (!moved) moved = call;
    moved->set_tensor(operand, copy);
    request.misaligned &= ~(1U << operand);
    if (on_device_) request.from_host |= 1U << operand;
  }
  program_ = plan_program(context, moved ? *moved : call, request);
}

void Route::run_program(Context& context, const Addresses& addresses, void* scratch,
                        bool& touched) const {
  if (!on_device_) {
    const Memory::Lease lent(context.host_memory(),
                             scratch != nullptr ? 0 : program_.scratch_bytes);
    return program_.run_on_cpu(context, addresses, scratch != nullptr ? scratch : lent.data());
  }
  bool staged_only = false;
  program_.run_on_device(context, addresses, writes_directly_ ? touched : staged_only);
}

void Route::run(Context& context, const BoundCall& call, const Addresses& addresses, void* scratch,
                bool overwrites_inputs, bool& touched) const {
  if (program_.steps.empty()) return;
  const auto check_indices_at = [&](const IndexRange& range, const Tensor& tensor, ak_address at) {
    check_indices(call.schema(range.operand).name, located_at(tensor, at), range.extent);
  };
  for (const IndexRange& range : program_.checked_on_host) {
    const Tensor& indices = *call.tensor(range.operand);
    if (on_host(indices)) check_indices_at(range, indices, addresses[range.operand]);
  }
  if (staged_.empty()) return run_program(context, addresses, scratch, touched);

  context.forbid_capture("a call with host tensors");
  const Memory::Lease block(on_device_ ? context.device_memory() : context.host_memory(),
                            staging_bytes_);
  Addresses moved = addresses;
  for (const Staged& staged : staged_) {
    const int operand = staged.operand;
    moved[operand] = {block.data(), staged.copy.byte_offset};
    if (call.is_output(operand) &&
        ((program_.outputs_read >> (operand - call.op().input_count)) & 1) == 0) {
      continue;
    }
    copy_tensor(context, located_at(*call.tensor(operand), addresses[operand]),
                located_at(staged.copy, moved[operand]));
    for (const IndexRange& range : program_.checked_on_host) {
      if (range.operand == operand && !on_device_)
        check_indices_at(range, staged.copy, moved[operand]);
    }
  }
  run_program(context, moved, scratch, touched);
  // A fault must show before any result is copied over the caller's data.
  if (on_device_) context.synchronize();
  copy_back(context, call, addresses, block.data(),
            on_device_ && (overwrites_inputs || program_.outputs_read != 0), touched);
}

// With `all_or_nothing`, results wait in host memory until the last has arrived, so that a failed
// download leaves intact what a second attempt must read.
void Route::copy_back(Context& context, const BoundCall& call, const Addresses& addresses,
                      void* block, bool all_or_nothing, bool& touched) const {
  const Memory::Lease held(context.host_memory(),
                           all_or_nothing ? staging_bytes_ - first_output_byte_ : 0);
  const auto in_block = [&](const Staged& staged) {
    return located_at(staged.copy, {block, staged.copy.byte_offset});
  };
  const auto in_waiting = [&](const Staged& staged) {
    Tensor copy = staged.copy;
    copy.device = {kDLCPU, 0};
    return located_at(copy, {held.data(), copy.byte_offset - first_output_byte_});
  };
  for (const Staged& staged : staged_) {
    if (all_or_nothing && call.is_output(staged.operand)) {
      copy_tensor(context, in_block(staged), in_waiting(staged));
    }
  }
  for (const Staged& staged : staged_) {
    if (!call.is_output(staged.operand)) continue;
    touched = true;
    copy_tensor(context, all_or_nothing ? in_waiting(staged) : in_block(staged),
                located_at(*call.tensor(staged.operand), addresses[staged.operand]));
  }
}

}  // namespace autokernel::runtime
