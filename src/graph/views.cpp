#include "src/graph/views.h"

#include <numeric>

namespace autokernel::graph {

size_t dense_bytes(const Tensor& tensor) {
  double count = 1;
  for (const int64_t extent : shape_of(tensor)) {
    if (extent < 0) reject("a shape is ", shape_text(tensor), "; extents cannot be negative");
    count *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (count > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, "shape ", shape_text(tensor), " is past the limit of ", AK_MAX_ELEMENTS,
         " elements");
  }
  return element_count(tensor) * element_bytes(tensor);
}

bool is_dense(const Tensor& tensor) {
  const Tensor dense(nullptr, tensor.dtype, shape_of(tensor));
  for (int axis = 0; axis < tensor.rank && !is_empty(tensor); ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != dense.strides[axis]) return false;
  }
  return true;
}

bool repeats(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] == 0) return true;
  }
  return false;
}

Order order_of(const Tensor& tensor) {
  Order order(tensor.rank);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return std::abs(tensor.strides[a]) > std::abs(tensor.strides[b]);
  });
  return order;
}

Tensor laid_out(DLDataType type, const Shape& shape, const Order& order) {
  Tensor result(nullptr, type, shape);
  dense_bytes(result);
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    result.strides[*axis] = stride;
    stride *= shape[*axis];
  }
  return result;
}

Tensor permuted(const Tensor& tensor, const Order& axes) {
  Tensor result = tensor;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    result.shape[axis] = tensor.shape[axes[axis]];
    result.strides[axis] = tensor.strides[axes[axis]];
  }
  return result;
}

std::optional<Tensor> restrided(const Tensor& tensor, const Shape& shape) {
  Tensor result(tensor.data, tensor.dtype, shape);
  result.byte_offset = tensor.byte_offset;
  if (dense_bytes(result) != dense_bytes(tensor))
    reject("cannot reshape ", shape_text(tensor), " to ", shape_text(shape));
  if (is_empty(tensor)) return result;
  // `left` elements, `step` apart, have not been given to a new axis yet.
  int64_t left = 1, step = 1;
  int next = tensor.rank - 1;
  for (int axis = result.rank - 1; axis >= 0; --axis) {
    for (; left % shape[axis] != 0; left *= tensor.shape[next--]) {
      if (left == 1) step = tensor.strides[next];
      if (tensor.shape[next] > 1 && tensor.strides[next] != step * left) return std::nullopt;
    }
    result.strides[axis] = step;
    step *= shape[axis];
    left /= shape[axis];
  }
  return result;
}

char* store_integers(const Shape& values, int64_t bytes, char* destination) {
  if (bytes == 1)
    return std::transform(values.begin(), values.end(), destination,
                          [](int64_t value) { return static_cast<char>(value); });
  // On a little-endian machine, a narrower integer is the first bytes of a wider one.
  for (const int64_t value : values) {
    std::memcpy(destination, &value, bytes);
    destination += bytes;
  }
  return destination;
}

Shape integers_in(const Tensor& tensor) {
  Shape values;
  values.reserve(element_count(tensor));
  for_each_index(tensor, [&](const Index& index) {
    // Not by way of a double, which cannot hold them all.
    int64_t value = 0;
    if (same_type(tensor.dtype, AK_I64)) {
      std::memcpy(&value, element_address(tensor, offset_of(tensor, index)), sizeof value);
    } else {
      value = static_cast<int64_t>(read_element(tensor, index));
    }
    values.push_back(value);
  });
  return values;
}

}  // namespace autokernel::graph
