#include "src/adapters/onnx/translation.h"

#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {

std::vector<int> translate(const Model& model, Graph& graph) {
  std::vector<int> origins;
  for (size_t index = 0; index < model.nodes.size(); ++index) {
    Site site{{model, model.nodes[index]}, graph};
    rule_for(model, site.node).translate(site);
    origins.insert(origins.end(), site.nodes_added, static_cast<int>(index));
  }
  for (const int value : model.outputs) graph.output(model.values[value].name);
  return origins;
}

void RunReport::add(const ak_node_report& report) {
  const int node = origins_[report.node];
  NodeRun& run = runs_[node];
  if (run.where == "plan" || (run.where == "view" && std::strcmp(report.where, "plan") != 0))
    run.where = report.where;
  run.kernels += concat(run.kernels.empty() || *report.kernels == '\0' ? "" : ", ", report.kernels);
  run.seconds += report.seconds;
  if (report.fused_into != kAbsent && origins_[report.fused_into] != node)
    leads_[node] = origins_[report.fused_into];
}

NodeRun RunReport::of(size_t node) const {
  NodeRun run = runs_[node];
  if (run.kernels.empty() && leads_[node] != kAbsent)
    run.kernels = "fused into " + model_.nodes[leads_[node]].name;
  return run;
}

}  // namespace autokernel::onnx
