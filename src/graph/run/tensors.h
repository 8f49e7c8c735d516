// The caller's tensors.
#pragma once

#include "src/graph/ir/graph.h"

namespace autokernel::graph {

void check_element_type(DLDataType type);

// Refuses one that describes no memory.
Tensor checked_tensor(const ak_tensor* tensor, const std::string& name, bool needs_data = true);

// Refuses any that differ from what the graph declares.
std::vector<Tensor> checked_inputs(const Graph& graph, const ak_tensor* const* inputs,
                                   int32_t count, bool needs_data);

// Tells which other tensors may share a byte with one of these.
class Footprint {
 public:
  explicit Footprint(const std::vector<Tensor>& tensors);
  bool meets(const Tensor& tensor) const;

 private:
  using Place = std::pair<uintptr_t, uintptr_t>;  // A buffer that has no address, and a position.
  static std::pair<Place, Place> range_of(const Tensor& tensor);

  // Each one's start, in order, with the furthest end so far.
  std::vector<std::pair<Place, Place>> ranges_;
};

}  // namespace autokernel::graph
