// Other ways to see a tensor's memory. None of them moves an element.
#pragma once

#include <optional>

#include "src/graph/ir/dims.h"

namespace autokernel::graph {

// Axes from the outermost in memory to the innermost. An empty order is row-major.
using Order = Dims;

inline Order channels_last() { return {0, 2, 3, 1}; }

inline size_t dense_bytes(const Tensor& tensor) {
  return element_count(tensor) * element_bytes(tensor);
}

bool is_dense(const Tensor& tensor);
bool repeats(const Tensor& tensor);  // As a broadcast does.
Order order_of(const Tensor& tensor);

// With no data, and no gaps.
Tensor laid_out(DLDataType type, const Dims& shape, const Order& order = {});

// Axis i is the tensor's axis `axes[i]`.
Tensor permuted(const Tensor& tensor, const Dims& axes);

// It must broadcast to `shape`.
Tensor spread_to(const Tensor& tensor, const Dims& shape);

// The same elements in the same row-major order, if some strides can reach them so.
std::optional<Tensor> restrided(const Tensor& tensor, const Dims& shape);

// From its first byte to its last, gaps included, as a vector of bytes.
Tensor span_bytes(const Tensor& tensor);

// `tensor`, in a copy of its span_bytes() that starts at `copy`'s address.
Tensor relocated(const Tensor& tensor, const Tensor& copy);

}  // namespace autokernel::graph
