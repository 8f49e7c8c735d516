#pragma once

#include "autokernel/derived_op.hpp"
#include "autokernel/op.hpp"

namespace autokernel::derived {

// A call as the op's kernels see it, and the two kernels that answer questions about it.
struct Operands {
  // Takes the inputs and attributes. Rejects types that no signature has.
  Operands(const Description& description, const ak_op_call& call);

  // Adds the call's outputs. An elementwise op's inputs are broadcast to them.
  void add_outputs(const ak_op_call& call);

  int rank(int operand) const { return signature->reference->buffers[operand].rank; }

  // Axes before the generator's own are a batch. These are an operand's first item in that, and
  // how many elements further another lies.
  Tensor item(int operand) const;
  int64_t item_offset(int operand, const Index& in_batch) const;

  // The shape that the generator asks of each operand's items, given the inputs'.
  std::vector<Shape> stated_shapes() const;

  // Rejects arguments that the generator refuses, with its reason, and returns the bytes of scratch
  // that the reference needs. It touches no data.
  size_t dry_run_reference() const;
  void run_reference() const;

  const Description& op;
  const Signature* signature = nullptr;
  std::vector<Tensor> tensors;
  std::vector<ak_scalar> scalars;
  Shape batch;  // An elementwise op has none.

 private:
  std::vector<Tensor> items() const;
};

// What a kernel says of a refusal that none of its stated limits explains.
constexpr const char* kUnexplained = "the generator refuses these arguments";

// `tensor` as a vector, seen with `rank` axes.
inline Tensor flattened(const Tensor& tensor, int rank) {
  Shape shape(rank, 1);
  shape.back() = element_count(tensor);
  return {tensor.data, tensor.dtype, shape};
}

}  // namespace autokernel::derived
