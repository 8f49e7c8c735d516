#pragma once

#include "autokernel/graph.hpp"
#include "tests/support/on_target.h"

namespace autokernel::testing {

using ::testing::ElementsAre;
using Floats = std::vector<float>;
using Words = std::vector<std::string>;

inline std::string floats_in(Graph& graph, const Floats& elements, const Shape& shape) {
  return graph.constant(Tensor(elements.data(), shape));
}

inline std::string any_input(const Graph& graph, const char* name = "x", DLDataType type = AK_F32) {
  return graph.input(name, type, std::nullopt);
}

inline std::vector<Floats> results_of(const Network& network, const std::vector<Tensor>& inputs,
                                      Network::Hooks hooks = {}) {
  std::vector<Floats> results;
  hooks.allocate = [&](int32_t, Tensor& output) {
    output.data = results.emplace_back(element_count(output)).data();
  };
  EXPECT_EQ(network.run(inputs, {}, hooks), "");
  return results;
}

// The op of each kernel that a run calls, in the order of the nodes.
inline Words kernels_of(const Network& network, const std::vector<Tensor>& inputs) {
  Words ops;
  Network::Hooks hooks;
  hooks.report = [&](const ak_node_report& ran) {
    for (std::string rest = ran.kernels; !rest.empty();
         rest.erase(0, std::min(rest.find(", "), rest.size()) + 2))
      ops.push_back(rest.substr(0, rest.find('.')));
  };
  results_of(network, inputs, hooks);
  return ops;
}

inline Floats random_floats(Random& random, int64_t count) {
  Floats values(count);
  for (float& value : values) value = static_cast<float>(random.real());
  return values;
}

}  // namespace autokernel::testing
