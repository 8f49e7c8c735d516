// A model whose nodes have all been claimed, as a graph.
#pragma once

#include "autokernel/graph.hpp"
#include "src/adapters/onnx/model.h"

namespace autokernel::onnx {

// Adds the model's nodes and outputs. Gives, for each of the graph's nodes, the model's that it is
// part of.
std::vector<int> translate(const Model& model, Graph& graph);

// How one of the model's nodes ran.
struct NodeRun {
  std::string where = "plan";
  std::string kernels{};  // With commas between, or the node that it is fused into.
  double seconds = 0;
};

// Gathers a run's reports by the model's nodes.
class RunReport {
 public:
  RunReport(const Model& model, const std::vector<int>& origins)
      : model_(model),
        origins_(origins),
        runs_(model.nodes.size()),
        leads_(runs_.size(), kAbsent) {}

  void add(const ak_node_report& report);
  NodeRun of(size_t node) const;

 private:
  const Model& model_;
  const std::vector<int>& origins_;
  std::vector<NodeRun> runs_;
  std::vector<int> leads_;
};

}  // namespace autokernel::onnx
