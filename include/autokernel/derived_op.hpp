// The host side of an op that has only a generator. autokernel_add_op() writes the code that uses
// this; nothing else should.
#pragma once

#include "autokernel/op.h"

namespace autokernel::derived {

// One of the op's TYPES.
struct Signature {
  DLDataType types[AK_MAX_OPERANDS];  // Inputs, then outputs.
  const ak_kernel* shape;             // Lists the extents that the generator asks of each buffer.
  const ak_kernel* reference;         // The algorithm with no schedule.
  bool rounds_floats;                 // So its integers may differ by 1 between devices.
  bool has_float_coordinates;         // So its error grows with its extents.
};

struct Description {
  const char* name;
  const char* summary;
  const ak_operand* operands;
  int32_t input_count;
  int32_t output_count;
  const ak_attribute_schema* attributes;
  int32_t attribute_count;
  const Signature* signatures;
  int32_t signature_count;
  bool elementwise;
  bool scheduled;    // Some kernel has a schedule other than the default.
  double tolerance;  // Of an output's largest magnitude; negative for the default.
  int32_t expected_extents[AK_MAX_OPERANDS][AK_MAX_RANK];  // Innermost first.
};

ak_status infer(const Description& op, const ak_op_call& call, ak_tensor* outputs);
ak_status plan(const Description& op, const ak_op_call& call, ak_planner& planner);
ak_status reference(const Description& op, const ak_op_call& call, int32_t index, double* values,
                    double* bounds);
ak_status samples(const Description& op, ak_sample_sink& sink);

template <const Description& Op>
constexpr ak_op define_op(const ak_kernel_list& kernels) {
  return {AK_OP_VERSION,
          Op.name,
          Op.summary,
          Op.operands,
          Op.operands + Op.input_count,
          Op.attributes,
          Op.input_count,
          Op.output_count,
          Op.attribute_count,
          &kernels,
          [](const ak_op_call* call, ak_tensor* outputs) { return infer(Op, *call, outputs); },
          [](const ak_op_call* call, ak_planner* planner) { return plan(Op, *call, *planner); },
          [](const ak_op_call* call, int32_t index, double* values, double* bounds) {
            return reference(Op, *call, index, values, bounds);
          },
          [](ak_sample_sink* sink) { return samples(Op, *sink); },
          nullptr};
}

}  // namespace autokernel::derived
