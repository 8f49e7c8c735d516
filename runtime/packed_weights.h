#pragma once

#include "bound_call.h"

namespace autokernel::runtime {

// On the CPU, weights in the op's own layout if it has one; otherwise a dense copy on the device.
class PackedWeights {
 public:
  // `call` has the attributes bound, and no operand.
  PackedWeights(std::shared_ptr<Context> context, BoundCall call, const ak_tensor* weights);

  const Tensor& tensor() const { return tensor_; }

  // The kernel that packed them; null for a plain copy.
  const ak_kernel* kernel() const { return kernel_; }

 private:
  void copy_to(Memory& memory, DLDevice place, const Tensor& weights);
  void rearrange(const BoundCall& call, int operand, const Tensor& weights);

  std::shared_ptr<Context> context_;
  Memory::Owned storage_;
  Tensor tensor_;
  const ak_kernel* kernel_ = nullptr;
};

// The input that an op takes packed, or -1.
int weights_operand(const ak_op& op);

}  // namespace autokernel::runtime
