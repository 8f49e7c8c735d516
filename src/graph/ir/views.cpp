#include "src/graph/ir/views.h"

namespace autokernel::graph {

bool is_dense(const Tensor& tensor) {
  int64_t stride = 1;
  for (int axis = tensor.rank - 1; axis >= 0; stride *= tensor.shape[axis--]) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != stride) return is_empty(tensor);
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
  Order order = first_axes(tensor.rank);
  const auto step = [&](int place) { return std::abs(tensor.strides[order[place]]); };
  for (int next = 1; next < tensor.rank; ++next) {
    for (int at = next; at > 0 && step(at - 1) < step(at); --at)
      std::swap(order[at - 1], order[at]);
  }
  return order;
}

Tensor laid_out(DLDataType type, const Dims& shape, const Order& order) {
  Tensor result = ak_host_tensor(nullptr, type, shape.size(), shape.begin());
  int64_t stride = 1;
  for (int place = order.size() - 1; place >= 0; --place)
    result.strides[order[place]] = std::exchange(stride, stride * shape[order[place]]);
  return result;
}

Tensor permuted(const Tensor& tensor, const Dims& axes) {
  Tensor result = tensor;
  for (int axis = 0; axis < axes.size(); ++axis) {
    result.shape[axis] = tensor.shape[axes[axis]];
    result.strides[axis] = tensor.strides[axes[axis]];
  }
  return result;
}

Tensor spread_to(const Tensor& tensor, const Dims& shape) {
  Tensor result = tensor;
  result.rank = shape.size();
  for (int axis = 0; axis < result.rank; ++axis) {
    const int own = axis - (result.rank - tensor.rank);
    result.shape[axis] = shape[axis];
    result.strides[axis] = own < 0 || tensor.shape[own] != shape[axis] ? 0 : tensor.strides[own];
  }
  return result;
}

std::optional<Tensor> restrided(const Tensor& tensor, const Dims& shape) {
  Tensor result = tensor;
  result.rank = shape.size();
  std::copy(shape.begin(), shape.end(), result.shape);
  if (is_dense(tensor)) {
    result.make_dense();
    return result;
  }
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

Tensor span_bytes(const Tensor& tensor) {
  const Span span = is_empty(tensor) ? Span{0, -1} : span_of(tensor);
  Tensor bytes = laid_out(AK_U8, {span.size() * element_bytes(tensor)});
  bytes.data = tensor.data;
  bytes.device = tensor.device;
  bytes.byte_offset = tensor.byte_offset + span.low * element_bytes(tensor);
  return bytes;
}

Tensor relocated(const Tensor& tensor, const Tensor& copy) {
  Tensor result = tensor;
  result.data = copy.data;
  result.device = copy.device;
  result.byte_offset += copy.byte_offset - span_bytes(tensor).byte_offset;
  return result;
}

}  // namespace autokernel::graph
