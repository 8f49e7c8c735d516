#include "packed_weights.h"

using namespace autokernel;
using namespace autokernel::runtime;

struct ak_packed {
  PackedWeights weights;
};

ak_status ak_pack(ak_context* context, const ak_op* op, const ak_tensor* weights,
                  const ak_attribute* attributes, int32_t attribute_count, ak_packed** packed) {
  return guarded_for(op, [&](const ak_op& definition) {
    present(packed, "packed") = nullptr;
    *packed = new ak_packed{{present(context, "context").state,
                             BoundCall(definition, attributes, attribute_count), weights}};
  });
}

const ak_tensor* ak_packed_tensor(const ak_packed* packed) {
  return packed != nullptr ? &packed->weights.tensor() : nullptr;
}

void ak_packed_destroy(ak_packed* packed) { delete packed; }
