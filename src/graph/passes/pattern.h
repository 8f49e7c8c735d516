// Finds the nodes that compute a value in a given way.
#pragma once

#include <functional>

#include "src/graph/passes/links.h"

namespace autokernel::graph {

struct Match {
  int operator[](const std::string& name) const;  // kAbsent if it was not bound.

  // The node that writes a bound value.
  const Node& writer(const std::string& name) const {
    return links->graph.nodes[links->writers[(*this)[name]]];
  }

  // Whether the nodes can run as one: only the last one's result is used outside, and all can wait.
  bool is_closed() const;

  const Links* links;
  std::map<std::string, int> values{};
  std::vector<int> nodes{};  // In the graph's order.
};

// A pattern that fails leaves the match as it was.
using Pattern = std::function<bool(Match&, int value)>;

// A name that is used twice must be the same value.
Pattern any(const char* name);
Pattern named(const char* name, Pattern pattern);
Pattern constant(const char* name);
// A constant anywhere, or the same in another type.
Pattern weights(const char* name);
Pattern scalar(const char* name);
Pattern number(double wanted);

// The first inputs of a node. Sums and multiplications match in either order.
Pattern op(const char* name, std::vector<Pattern> inputs);
Pattern first_of(std::vector<Pattern> choices);

}  // namespace autokernel::graph
