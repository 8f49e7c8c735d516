// Which of a model's nodes we run, and in which groups.
#pragma once

#include "src/adapters/onnx/model.h"

namespace autokernel::onnx {

// For each node, why we leave it to the host framework; empty if we take it.
std::vector<std::string> refusals_for(const Model& model);

// Adds refusals for the nodes of a split model that the host framework would run faster.
void decline_slow_nodes(const Model& model, bool on_gpu, std::vector<std::string>& refusals);

// Whether a run could give one of these nodes' values more axes than a tensor has, though claiming
// saw no sign of it.
bool may_exceed_rank(const Model& model, const std::vector<int>& nodes);

// The claimed nodes, in few groups. Each can run as one node: nothing outside a group both reads it
// and feeds it, even through other groups. Data that decides a shape comes from an earlier group,
// so that binding never runs the network.
std::vector<std::vector<int>> partitions_of(const Model& model, const std::vector<bool>& claimed);

}  // namespace autokernel::onnx
