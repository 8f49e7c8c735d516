#pragma once

#include <memory>

#include "autokernel/graph.h"
#include "src/graph/ir/views.h"

namespace autokernel::graph {

// A tensor whose elements are known before a run. Its views and copies share its memory.
struct Array : Tensor {
  Array(DLDataType type, const Dims& extents, const Order& order = {});
  Array(const Tensor& view, std::shared_ptr<char> owner, ak_lifetime held = AK_COPIED)
      : Tensor(view), memory(std::move(owner)), lifetime(held) {}

  // Of a host tensor, with the same strides.
  static Array copy_of(const Tensor& tensor);
  static Array of_integers(const Shape& values, const Dims& extents, DLDataType type = AK_I64);

  std::shared_ptr<char> memory;  // What keeps it alive, if anything does.
  ak_lifetime lifetime = AK_COPIED;
};

// These read host tensors.
Shape integers_in(const Tensor& tensor);               // In row-major order.
std::optional<float> number_in(const Tensor& tensor);  // Null unless it has one element.
bool same_elements(const Tensor& a, const Tensor& b);

}  // namespace autokernel::graph
