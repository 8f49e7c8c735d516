#pragma once

#include "src/graph/plan/program.h"

namespace autokernel::graph {

// Who writes and reads each value, as the graph was when this was made.
struct Links {
  explicit Links(const Graph& source);

  // The one node that reads the value, and does so once, unless the value is an output too.
  int only_reader(int value) const {
    return readers[value].size() == 1 ? readers[value][0] : kAbsent;
  }

  // Whether the node could run later than it does.
  bool can_wait(int node) const;

  const Graph& graph;
  std::vector<int> writers;
  std::vector<std::vector<int>> readers;  // kAbsent for an output of the graph.
};

// Puts `whole` in the place of the last of `parts`, which are in order. The others are left empty.
void fuse(Graph& graph, const std::vector<int>& parts, Node whole);

void drop_empty_nodes(Graph& graph);

// Makes `node` the activation of `whole`. False if kernels cannot apply it.
bool takes_activation(const Graph& graph, const Node& node, Node& whole);

inline bool has_weights(const Node& node) {
  return node.op != nullptr && (node.op->is("matmul") || node.op->is("conv"));
}

}  // namespace autokernel::graph
