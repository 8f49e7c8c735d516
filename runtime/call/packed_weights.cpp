#include "runtime/call/packed_weights.h"

#include "runtime/call/plan.h"
#include "runtime/core/copy.h"

namespace autokernel::runtime {

int first_weights(const ak_op& op) {
  for (int operand = 0; operand < op.input_count; ++operand) {
    if ((op.inputs[operand].flags & AK_OPERAND_WEIGHTS) != 0) return operand;
  }
  fail(AK_UNSUPPORTED, "this op has no weights to pack");
}

PackedWeights::PackedWeights(std::shared_ptr<Context> context, BoundCall call,
                             const ak_tensor* const* inputs, int32_t count)
    : context_(std::move(context)), packed_(call) {
  bool are_on_host = true;
  for (int operand = first_weights(call.op()); operand < call.op().input_count; ++operand) {
    const ak_operand& schema = call.schema(operand);
    const ak_tensor* given = operand < count ? inputs[operand] : nullptr;
    if ((schema.flags & AK_OPERAND_WEIGHTS) == 0 ||
        (given == nullptr && (schema.flags & AK_OPERAND_OPTIONAL) != 0)) {
      continue;
    }
    const Tensor source = checked_tensor(schema.name, given);
    if (is_packed(source)) reject(schema.name, " is packed already");
    check_place(schema.name, source, *context_);
    check_address(schema.name, source, Reach(source), address_of(source), *context_);
    call.set_tensor(operand, source);
    are_on_host &= on_host(source);
  }
  try {
    pack(call, context_->device() != nullptr);
  } catch (const Error& error) {
    if (context_->device() == nullptr || context_->fallback() == AK_FALLBACK_NEVER ||
        !are_on_host || error.status() == AK_INVALID_ARGUMENT) {
      throw;
    }
    storage_.clear();
    pack(call, false);
  }
}

void PackedWeights::pack(const BoundCall& call, bool on_device) {
  if (on_device) copy(call, true);
  const bool is_rearranged =
      call.op().pack != nullptr && rearrange(on_device ? BoundCall(packed_) : call, on_device);
  if (!is_rearranged && !on_device) copy(call, false);
  for (int operand = 0; operand < call.op().input_count; ++operand) {
    if (input(operand) == nullptr || is_packed(*input(operand))) continue;
    Tensor tagged = *input(operand);
    tagged.layout = kLayoutPackedCopy;
    packed_.set_tensor(operand, tagged);
  }
}

void PackedWeights::copy(const BoundCall& call, bool on_device) {
  Memory& memory = on_device ? context_->device_memory() : context_->host_memory();
  for (int operand = 0; operand < call.op().input_count; ++operand) {
    if (call.tensor(operand) == nullptr) continue;
    Tensor compact = compacted(*call.tensor(operand));
    compact = located_at(compact, {storage_.emplace_back(memory.own(bytes_of(compact))).get(), 0});
    compact.device = on_device ? context_->place() : DLDevice{kDLCPU, 0};
    copy_tensor(*context_, *call.tensor(operand), compact);
    packed_.set_tensor(operand, compact);
  }
}

// False if the op takes them as they are.
bool PackedWeights::rearrange(const BoundCall& call, bool on_device) {
  Tensor described;
  Program program;
  try {
    program = plan_packing(*context_, call, on_device, described);
  } catch (const Error& error) {
    if (!on_device || error.status() != AK_UNSUPPORTED) throw;
  }
  if (program.steps.empty()) return false;
  Memory& memory = on_device ? context_->device_memory() : context_->host_memory();
  Memory::Owned storage = memory.own(bytes_of(checked_tensor("the packed form", &described)));
  Addresses addresses = addresses_of(call);
  addresses[call.op().input_count] = {storage.get(), 0};
  if (on_device) {
    bool launched = false;
    program.run_on_device(*context_, addresses, launched);
    context_->device()->synchronize();
  } else {
    const Memory::Lease scratch(memory, program.scratch_bytes);
    program.run_on_cpu(*context_, addresses, scratch.data());
  }
  for (int operand = 0; operand < call.op().input_count; ++operand) {
    const Tensor* source = call.tensor(operand);
    if (source == nullptr) continue;
    Tensor packed =
        is_packed(described) ? Tensor(nullptr, source->dtype, shape_of(*source)) : described;
    packed.layout = described.layout;
    packed.device = source->device;
    packed_.set_tensor(operand, located_at(packed, {storage.get(), 0}));
  }
  storage_.clear();
  storage_.push_back(std::move(storage));
  kernel_ = program.steps.back().kernel;
  return true;
}

}  // namespace autokernel::runtime
