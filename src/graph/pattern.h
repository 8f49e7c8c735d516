// Finds the nodes that compute a value in a given way.
#pragma once

#include <functional>

#include "src/graph/graph.h"

namespace autokernel::graph {

// Who writes and reads each value.
struct Links {
  explicit Links(const Graph& source);

  // The one node that reads the value, and does so once, unless the value is an output too.
  int only_reader(int value) const;

  const Graph& graph;
  std::vector<int> writers;
  std::vector<std::vector<int>> readers;  // kAbsent for an output of the graph.
};

// A constant of one element.
std::optional<float> number_in(const Graph& graph, int value);

struct Match {
  int operator[](const std::string& name) const;  // kAbsent if it was not bound.

  // The node that writes a bound value.
  const Node& writer(const std::string& name) const {
    return links->graph.nodes[links->writers[(*this)[name]]];
  }

  // Whether only the last node's result is used outside.
  bool is_closed() const;

  const Links* links;
  std::map<std::string, int> values{};
  std::vector<int> nodes{};  // In the graph's order.
  int least_rank = 0;        // The most axes that a number has, which broadcasting would keep.
};

// A pattern that fails leaves the match as it was.
using Pattern = std::function<bool(Match&, int value)>;

// A name that is used twice must be the same value.
Pattern any(const char* name);
Pattern named(const char* name, Pattern pattern);
Pattern constant(const char* name);
Pattern scalar(const char* name);
Pattern number(double wanted);

// The first inputs of a node. Add and Mul match in either order.
Pattern op(const char* name, std::vector<Pattern> inputs);
Pattern first_of(std::vector<Pattern> choices);

}  // namespace autokernel::graph
