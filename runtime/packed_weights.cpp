#include "packed_weights.h"

#include "copy.h"
#include "plan.h"

namespace autokernel::runtime {

int weights_operand(const ak_op& op) {
  for (int operand = 0; operand < op.input_count; ++operand) {
    if ((op.inputs[operand].flags & AK_OPERAND_WEIGHTS) != 0) return operand;
  }
  return -1;
}

PackedWeights::PackedWeights(std::shared_ptr<Context> context, BoundCall call,
                             const ak_tensor* weights)
    : context_(std::move(context)) {
  const int operand = weights_operand(call.op());
  if (operand < 0) fail(AK_UNSUPPORTED, "this op has no weights to pack");
  const char* name = call.schema(operand).name;
  const Tensor source = checked_tensor(name, weights);
  if (is_packed(source)) reject(name, " is packed already");
  check_place(name, source, *context_);
  check_address(name, source, Reach(source), address_of(source), *context_);
  call.set_tensor(operand, source);

  if (context_->device() != nullptr) {
    // Weights that the op would refuse on the CPU are refused everywhere.
    Tensor unused;
    if (call.op().pack != nullptr) plan_packing(*context_, call, unused);
    try {
      copy_to(context_->device_memory(), context_->place(), source);
      return;
    } catch (const Error&) {
      if (context_->fallback() == AK_FALLBACK_NEVER || !on_host(source)) throw;
    }
  }
  if (call.op().pack == nullptr || is_empty(source)) {
    copy_to(context_->host_memory(), {kDLCPU, 0}, source);
  } else {
    rearrange(call, operand, source);
  }
}

void PackedWeights::copy_to(Memory& memory, DLDevice place, const Tensor& weights) {
  const Tensor compact = compacted(weights);
  storage_ = memory.own(bytes_of(compact));
  tensor_ = located_at(compact, {storage_.get(), 0});
  tensor_.device = place;
  copy_tensor(*context_, weights, tensor_);
  tensor_.layout = kLayoutPackedCopy;
}

void PackedWeights::rearrange(const BoundCall& call, int operand, const Tensor& weights) {
  Tensor storage;
  const Program program = plan_packing(*context_, call, storage);
  storage_ = context_->host_memory().own(bytes_of(checked_tensor("the packed form", &storage)));
  Addresses addresses{};
  addresses[operand] = address_of(weights);
  addresses[call.op().input_count] = {storage_.get(), 0};
  const Memory::Lease scratch(context_->host_memory(), program.scratch_bytes);
  program.run_on_cpu(*context_, addresses, scratch.data());
  tensor_ = Tensor(storage_.get(), weights.dtype, shape_of(weights));
  tensor_.layout = storage.layout;
  if (!program.steps.empty()) kernel_ = program.steps.back().kernel;
}

}  // namespace autokernel::runtime
