// Known weights, in the form that an engine runs fastest.
#pragma once

#include "src/graph/engine.h"
#include "src/graph/program.h"

namespace autokernel::graph {

bool is_worth_packing(const ak_op* op, const Ref& value);

// Packs them on the first call. The result lasts as long as their block.
Tensor packed_form(const ak_op* op, const Ref& weights, const std::vector<ak_attribute>& attributes,
                   const Engine& engine, const Context& host);

}  // namespace autokernel::graph
