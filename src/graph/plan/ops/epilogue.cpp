#include "src/graph/plan/ops/epilogue.h"

namespace autokernel::graph {

bool runs_along(const Dims& shape, const Dims& whole, int axis) {
  const int own = axis + shape.size() - whole.size();
  return shape.size() <= whole.size() && own >= 0 && shape[own] == whole[axis] &&
         shape.count() == whole[axis] && whole[axis] > 0;
}

bool epilogue_suits(const Query& query, int axis) {
  const Node& lead = query.node.parts[0];
  const Dims& sums = query.shapes[lead.outputs[0]];
  const auto is_vector = [&](MatmulInput input) {
    return !query.node.has_input(input) || lead.has_input(input) ||
           runs_along(query.shape(input), sums, axis);
  };
  return sums == query.result_shape() && is_vector(kScales) && is_vector(kSlopes);
}

Epilogue::Epilogue(Site& site, int axis)
    : activation(site.node.activation), allows_tf32(site.allowed().allow_tf32 != 0) {
  const Dims& shape = site.result_shape();
  const auto vector = [&](size_t input) -> std::optional<Ref> {
    if (!site.node.has_input(input)) return std::nullopt;
    return site.build.reshaped(site.input(input), {site.shape(input).count()});
  };
  bias = vector(kBias);
  scales = vector(kScales);
  slopes = vector(kSlopes);
  for (size_t i = kFirstAddend; i < site.node.inputs.size(); ++i) {
    if (!bias && runs_along(site.shape(i), shape, axis)) {
      bias = vector(i);
      continue;
    }
    const Ref addend = site.input(i).spread(shape);
    if (!residual) {
      residual = addend;
      continue;
    }
    const Ref both =
        site.build.temporary(addend.dtype, shape, site.order_like({&*residual, &addend}));
    site.build.call({ak_add_op(), {&*residual, &addend}, both});
    residual = both;
  }
}

Call Epilogue::call(const ak_op* op, const Ref& data, const Ref& weights, const Ref* addend,
                    const Ref& result) const {
  const auto given = [](const std::optional<Ref>& vector) { return vector ? &*vector : nullptr; };
  Call call(op, {&data, &weights, given(bias), addend, given(scales), given(slopes)}, result);
  if (allows_tf32) call.set(int_attribute("allow_tf32", 1));
  set_activation(call, activation);
  return call;
}

void set_activation(Call& call, const Activation& activation) {
  if (std::strcmp(activation.name, "none") == 0) return;
  call.set(string_attribute("activation", activation.name));
  call.set(float_attribute("clamp_min", activation.low));
  call.set(float_attribute("clamp_max", activation.high));
  call.set(float_attribute("slope", activation.slope));
}

}  // namespace autokernel::graph
