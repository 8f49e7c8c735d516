// Elementwise nodes as one program for the `elementwise` op.
#pragma once

#include "src/graph/ir/operator.h"

namespace autokernel::graph {

struct Formula {
  std::array<int, AK_MAX_OPERANDS> inputs;  // Values, by the op's schema.
  std::string text;
  const char* kept_text = nullptr;
};

// Whether the node can be a step: it is elementwise, and has only f32 and bool.
bool is_step(const Graph& graph, const Node& node);

// The last step gives the result. Null if the op cannot take so many inputs, steps or numbers.
std::optional<Formula> formula_of(const Graph& graph, const std::vector<const Node*>& steps);

}  // namespace autokernel::graph
