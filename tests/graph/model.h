// Graphs written by hand.
#pragma once

#include <gtest/gtest.h>

#include "src/graph/executor.h"

namespace autokernel::graph {

struct Model : Graph {
  int value(DLDataType type = AK_F32) {
    values.push_back({concat("v", values.size()), type, 4});
    return static_cast<int>(values.size()) - 1;
  }

  int input(DLDataType type = AK_F32) { return inputs.emplace_back(value(type)); }

  template <class T>
  int constant(const std::vector<T>& elements, const Shape& shape) {
    const int index = value(dtype_of<T>());
    values[index].is_constant = true;
    values[index].data = Array::copy_of(Tensor(elements.data(), shape));
    return index;
  }

  int node(const char* op, std::vector<int> sources,
           std::map<std::string, Attribute> attributes = {}, DLDataType type = AK_F32) {
    nodes.push_back({concat("n", nodes.size()),
                     op,
                     21,
                     nullptr,
                     std::move(sources),
                     {value(type)},
                     {},
                     std::move(attributes)});
    return nodes.back().outputs[0];
  }
};

inline std::vector<std::vector<float>> run(Executor& executor, const std::vector<Tensor>& inputs,
                                           size_t outputs,
                                           const std::function<void(const NodeRun&)>& report = {}) {
  std::vector<std::vector<float>> results(outputs);
  const auto allocate = [&](size_t index, const Shape& shape) {
    results[index].resize(element_count(Tensor(nullptr, AK_F32, shape)));
    return results[index].data();
  };
  EXPECT_EQ(executor.run({inputs, allocate, report}), "");
  return results;
}

}  // namespace autokernel::graph
