// A graph after compiling. Nothing in it depends on the extents that are open, or changes again.
#pragma once

#include "src/graph/plan/shapes.h"

namespace autokernel::graph {

struct Program {
  Target target;
  Graph graph;                     // Its nodes are those that kernels run, fused.
  std::vector<Node> inferences{};  // Those whose results need shapes, as they were written.
  std::vector<Term> terms{};
  std::vector<int> live_terms{};
  std::vector<int> writers{};         // For each output, the caller's node that gives it.
  std::vector<int> updated_inputs{};  // For each output, the input that it may overwrite, if any.
  // For each of the caller's nodes, the one that has taken its work over for good, if any has.
  std::vector<int> absorbed_into{};
};

}  // namespace autokernel::graph
