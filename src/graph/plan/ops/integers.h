#pragma once

#include "src/graph/ir/operator.h"

namespace autokernel::graph {

// The first axis that a `shape` node lists, and the one after its last.
std::pair<int, int> axes_of_shape(const Node& node, int rank);

// What the node does to each integer or bool; null if no term does that.
std::optional<Term::Kind> term_kind_of(const Node& node);

}  // namespace autokernel::graph
