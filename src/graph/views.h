// Other ways to see a tensor's memory. None of them moves an element.
#pragma once

#include <optional>

#include "autokernel/axes.hpp"

namespace autokernel::graph {

// Axes from the outermost in memory to the innermost.
using Order = std::vector<int>;

inline Order channels_last() { return {0, 2, 3, 1}; }

// Refuses a negative extent, and a size past the limit.
size_t dense_bytes(const Tensor& tensor);

bool is_dense(const Tensor& tensor);
bool repeats(const Tensor& tensor);  // As a broadcast does.
Order order_of(const Tensor& tensor);

// With no data, and no gaps. An empty order is row-major.
Tensor laid_out(DLDataType type, const Shape& shape, const Order& order);

// Axis i is the tensor's axis `axes[i]`.
Tensor permuted(const Tensor& tensor, const Order& axes);

// The same elements in the same row-major order, if some strides can reach them so.
std::optional<Tensor> restrided(const Tensor& tensor, const Shape& shape);

// Writes each as an integer of that many bytes, and returns the end.
char* store_integers(const Shape& values, int64_t bytes, char* destination);

// A host tensor of integers or bools, in row-major order.
Shape integers_in(const Tensor& tensor);

}  // namespace autokernel::graph
