// CUDA's kernels for programs whose rows are whole vectors. They read and write floats of any type.
#pragma once

#include "src/ops/elementwise/program.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops::program {

// A call, as they see it.
struct Vectors {
  explicit Vectors(const ak_op_call& call)
      : program(call.attributes[0].string), result(call.outputs[0]->dtype) {
    const ak_tensor& output = *call.outputs[0];
    std::vector<const ak_tensor*> tensors;
    for (int i = 0; i < kInputs; ++i) {
      inputs[i] = broadcast_to(reads(i) ? Tensor(*call.inputs[i]) : Tensor(), shape_of(output));
      tensors.push_back(&inputs[i]);
    }
    tensors.push_back(&output);
    axes = merged_axes(tensors, output.rank);
  }

  bool reads(int input) const { return ((program.inputs_read >> input) & 1) != 0; }
  View view(int operand) const { return view_of(operand, axes, {}, operand); }
  View unused() const { return view_of(AK_VIEW_UNUSED, axes, {}, kInputs); }

  Program program;
  DLDataType result;
  std::array<Tensor, kInputs> inputs;
  std::vector<Axis> axes;
};

// Each is false, with nothing launched, if the program or the layouts do not suit its kernel.
bool launch_multiply_add(const Vectors& call, Planner& planner);
bool launch_accumulator(const Vectors& call, Planner& planner);

}  // namespace autokernel::ops::program
