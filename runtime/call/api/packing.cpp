#include "runtime/call/packed_weights.h"

using namespace autokernel;
using namespace autokernel::runtime;

struct ak_packed {
  PackedWeights weights;
};

ak_status ak_pack_inputs(ak_context* context, const ak_op* op, const ak_arguments* arguments,
                         ak_packed** packed) {
  return guarded_for(op, [&](const ak_op& definition) {
    present(packed, "packed") = nullptr;
    const ak_arguments given = checked_arguments(arguments);
    *packed = new ak_packed{{present(context, "context").state,
                             BoundCall(definition, given.attributes, given.attribute_count),
                             given.inputs, given.input_count}};
  });
}

ak_status ak_pack(ak_context* context, const ak_op* op, const ak_tensor* weights,
                  const ak_attribute* attributes, int32_t attribute_count, ak_packed** packed) {
  return guarded_for(op, [&](const ak_op& definition) {
    present(packed, "packed") = nullptr;
    std::array<const ak_tensor*, AK_MAX_OPERANDS> inputs{};
    inputs[first_weights(definition)] = weights;
    *packed = new ak_packed{{present(context, "context").state,
                             BoundCall(definition, attributes, attribute_count), inputs.data(),
                             AK_MAX_OPERANDS}};
  });
}

const ak_tensor* ak_packed_input(const ak_packed* packed, int32_t index) {
  return packed != nullptr ? packed->weights.input(index) : nullptr;
}

const ak_tensor* ak_packed_tensor(const ak_packed* packed) {
  return packed != nullptr ? packed->weights.input(first_weights(packed->weights.op())) : nullptr;
}

const ak_kernel* ak_packed_kernel(const ak_packed* packed) {
  return packed != nullptr ? packed->weights.kernel() : nullptr;
}

void ak_packed_destroy(ak_packed* packed) { delete packed; }
