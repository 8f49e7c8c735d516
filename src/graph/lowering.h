// Turns a graph into a program, for one set of input shapes.
#pragma once

#include "src/graph/engine.h"
#include "src/graph/fusion.h"

namespace autokernel::graph {

// What is worked out about a graph once, for every engine and shape.
struct Prepared {
  // Every node must have a rule.
  Prepared(Graph source, const Context& host);

  Graph graph;
  std::vector<Fusion> fusions;
  std::vector<bool> needed;  // Values whose elements a plan depends on.
};

// Programs share these, and so their packed and uploaded forms.
using Constants = std::vector<std::optional<Ref>>;

Constants constants_of(const Graph& graph);

// For the only user of the graph's constants: weights are then freed as they are packed.
Constants take_constants(Prepared& prepared);

// Inputs that are `needed` must be on the host.
Program lower(const Prepared& prepared, Constants constants, const std::vector<Tensor>& inputs,
              const Engine& engine, const Context& host);

// Puts the node's name before any error.
template <class Work>
void naming(const Node& node, Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    fail(error.status(), node.op, " node \"", node.name, "\": ", error.what());
  }
}

}  // namespace autokernel::graph
