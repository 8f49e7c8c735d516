#pragma once

#include "src/graph/ir/graph.h"

struct ak_graph {
  autokernel::graph::Graph graph;
};

namespace autokernel::graph {

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) reject(name, " is null");
  return *pointer;
}

}  // namespace autokernel::graph
