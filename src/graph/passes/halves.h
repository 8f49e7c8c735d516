// f16 and bf16 are types to store in. Arithmetic on them is in f32, and a result is rounded only
// where something needs it narrow.
#pragma once

#include <functional>

#include "src/graph/plan/shapes.h"

namespace autokernel::graph {

class Halves {
 public:
  // `add` checks a node, and keeps or folds it.
  Halves(Graph& graph, const Target& target, std::function<void(Node)> add)
      : graph_(graph), target_(target), add_(std::move(add)) {}

  // Adds the node, in f32 and between casts if it computes with halves.
  void add(Node node);

 private:
  struct Twin {
    int value;
    bool is_source;  // The narrow value is made from it.
  };

  bool is_half(int value) const;
  bool has_source(int value) const;
  bool stays_narrow(const Node& node, size_t input) const;
  bool reads_narrow_weights(const Node& node) const;
  std::optional<DLDataType> result_type(const Node& node) const;
  int new_like(int value);
  int widened(int value, int source);

  Graph& graph_;
  const Target& target_;
  std::function<void(Node)> add_;
  std::unordered_map<int, Twin> twins_;
};

}  // namespace autokernel::graph
