// Nodes that can run as one call.
#pragma once

#include "src/graph/pattern.h"
#include "src/graph/rule.h"

namespace autokernel::graph {

// It is found before any shape is known. Where the shapes turn out not to suit the whole, its
// parts run one by one.
struct Fusion {
  Node whole;
  Lowering lower;
  std::vector<int> parts;  // In order. The whole takes the place of the last.
  int lead;                // The part that the whole is reported as.
  int least_rank = 0;      // Of the result.
};

// No node is in two.
std::vector<Fusion> fusions_in(const Graph& graph);

// Those of them that are an op in pieces.
std::vector<Fusion> recognised_in(const Links& links);

// Moves each batch normalisation that it can into the weights before it.
void absorb_batch_norms(Graph& graph, const Context& host);

}  // namespace autokernel::graph
