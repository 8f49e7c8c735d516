#pragma once

#include "src/graph/ir/operator.h"

namespace autokernel::graph {

// Whether a conv node with such weights is a matmul of its pixels, whatever the image's size.
bool is_pointwise(const Node& node, const Dims& weights);

// Those of conv's attributes that its packed weights depend on.
std::vector<ak_attribute> packing_attributes(const Node& node, const ak_network_options& options);

}  // namespace autokernel::graph
