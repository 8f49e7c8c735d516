#include "src/ops/attention/problem.h"

#include "schemas/attention.h"

namespace autokernel::ops {

using namespace schema::attention;

AttentionProblem::AttentionProblem(const ak_op_call& call) {
  const ak_tensor &query = *call.inputs[kQuery], &key = *call.inputs[kKey],
                  &value = *call.inputs[kValue];
  const auto heads = [](const ak_tensor& each) {
    return each.rank > 2 ? each.shape[each.rank - 3] : 1;
  };
  const int64_t shared = std::max(heads(key), heads(value));
  if (shared > 0 && heads(query) > shared && heads(query) % shared == 0)
    group = heads(query) / shared;
  const auto matrices = [&](const ak_tensor& tensor, const char* name) {
    Shape own(tensor.shape, tensor.shape + std::max(tensor.rank - 2, 0));
    if (&tensor != &query && heads(tensor) > 1) own.back() *= group;
    if (tensor.rank < 2 || !broadcast_shapes(Shape(batch), own, batch))
      reject(name, " has shape ", shape_text(tensor),
             "; expected matrices whose batch axes broadcast");
    return std::pair(tensor.shape[tensor.rank - 2], tensor.shape[tensor.rank - 1]);
  };
  require_type("query", query, {AK_F32});
  require_type("key", key, {AK_F32, AK_F16});
  require_type("value", value, {AK_F32, AK_F16});
  std::tie(queries, features) = matrices(query, "query");
  const auto [key_rows, key_columns] = matrices(key, "key");
  const auto [value_rows, value_columns] = matrices(value, "value");
  keys = key_rows, results = value_columns;
  if (keys == 0 || features == 0 || key_columns != features) {
    reject("key has shape ", shape_text(key),
           "; expected rows that are as long as those of query, ", shape_text(query),
           ", and not to be empty");
  }
  if (value_rows != keys)
    reject("value has shape ", shape_text(value), "; expected ", keys, " rows");
  if (const ak_tensor* mask = call.inputs[kMask]) {
    require_type("mask", *mask, {AK_F32, AK_F16});
    addend_for("mask", *mask, shape(queries, keys), mask->dtype);
  }
  for (const Operand which : {kLengths, kStarts}) {
    if (call.inputs[which] != nullptr)
      addend_for(Declaration::inputs[which].name, *call.inputs[which], batch, AK_I32);
  }
  number_of(call.attributes[kScale]);
  count_of(call.attributes[kWindow], 0);
  if (const float cap = number_of(call.attributes[kSoftCap]); cap < 0 || std::isinf(cap))
    reject("soft_cap is ", cap, "; expected a finite number that is not negative");
}

}  // namespace autokernel::ops
