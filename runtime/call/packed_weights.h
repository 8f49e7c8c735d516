#pragma once

#include "runtime/call/bound_call.h"

namespace autokernel::runtime {

// An op's weights on a context's device: in the op's own layout if it has one there, and otherwise
// as dense copies.
class PackedWeights {
 public:
  // `call` has the attributes bound, and no operand. `inputs` is by the schema, and only the
  // weights among them are read.
  PackedWeights(std::shared_ptr<Context> context, BoundCall call, const ak_tensor* const* inputs,
                int32_t count);

  // Null for an input that is not among the weights.
  const Tensor* input(int index) const {
    return index >= 0 && index < packed_.op().input_count ? packed_.tensor(index) : nullptr;
  }
  const ak_op& op() const { return packed_.op(); }

  // The kernel that packed them; null for plain copies.
  const ak_kernel* kernel() const { return kernel_; }

 private:
  void pack(const BoundCall& call, bool on_device);
  void copy(const BoundCall& call, bool on_device);
  bool rearrange(const BoundCall& call, bool on_device);

  std::shared_ptr<Context> context_;
  std::vector<Memory::Owned> storage_;
  BoundCall packed_;
  const ak_kernel* kernel_ = nullptr;
};

// The first input that an op takes packed.
int first_weights(const ak_op& op);

}  // namespace autokernel::runtime
