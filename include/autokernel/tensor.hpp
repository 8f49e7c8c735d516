// C++ helpers for tensors.
#pragma once

#include "autokernel/types.hpp"

namespace autokernel {

using Shape = std::vector<int64_t>;
using Index = std::array<int64_t, AK_MAX_RANK>;

inline int64_t element_bytes(const ak_tensor& tensor) { return tensor.dtype.bits / 8; }

inline bool on_host(const ak_tensor& tensor) { return tensor.device.device_type == kDLCPU; }

inline Shape shape_of(const ak_tensor& tensor) {
  return {tensor.shape, tensor.shape + tensor.rank};
}

inline bool same_shape(const ak_tensor& a, const ak_tensor& b) {
  return std::equal(a.shape, a.shape + a.rank, b.shape, b.shape + b.rank);
}

inline bool is_empty(const ak_tensor& tensor) {
  return std::count(tensor.shape, tensor.shape + tensor.rank, 0) > 0;
}

inline int64_t element_count(const ak_tensor& tensor) {
  int64_t count = is_empty(tensor) ? 0 : 1;
  for (int axis = 0; axis < tensor.rank; ++axis) count *= tensor.shape[axis];
  return count;
}

// "(8, 2048)".
inline std::string shape_text(const Shape& shape) { return "(" + joined(shape, ", ") + ")"; }

inline std::string shape_text(const ak_tensor& tensor) { return shape_text(shape_of(tensor)); }

// The lowest and highest element offsets that a non-empty tensor reaches.
struct Span {
  int64_t low = 0;
  int64_t high = 0;
  int64_t size() const { return high - low + 1; }
};

inline Span span_of(const int64_t* extents, const int64_t* strides, int rank) {
  Span span;
  for (int axis = 0; axis < rank; ++axis) {
    (strides[axis] < 0 ? span.low : span.high) += (extents[axis] - 1) * strides[axis];
  }
  return span;
}

inline Span span_of(const ak_tensor& tensor) {
  return span_of(tensor.shape, tensor.strides, tensor.rank);
}

// Visits each index of `shape` in row-major order.
template <class Visit>
void for_each_index(const int64_t* shape, int rank, Visit&& visit) {
  if (std::count(shape, shape + rank, 0) > 0) return;
  for (Index index{};;) {
    visit(static_cast<const Index&>(index));
    int axis = rank - 1;
    for (; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
    if (axis < 0) return;
  }
}

template <class Visit>
void for_each_index(const ak_tensor& tensor, Visit&& visit) {
  for_each_index(tensor.shape, tensor.rank, visit);
}

inline int64_t offset_of(const ak_tensor& tensor, const Index& index) {
  int64_t offset = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) offset += index[axis] * tensor.strides[axis];
  return offset;
}

// The address of a host tensor's element.
inline char* element_address(const ak_tensor& tensor, int64_t offset = 0) {
  return static_cast<char*>(tensor.data) +
         (static_cast<int64_t>(tensor.byte_offset) + offset * element_bytes(tensor));
}

// One element of a host tensor, for references and checks.
inline double read_element(const ak_tensor& tensor, const Index& index) {
  return with_element_type(tensor.dtype, [&](auto value) {
    std::memcpy(&value, element_address(tensor, offset_of(tensor, index)), sizeof value);
    return static_cast<double>(value);
  });
}

inline void write_element(const ak_tensor& tensor, const Index& index, double value) {
  with_element_type(tensor.dtype, [&](auto element) {
    element = element_from<decltype(element)>(value);
    std::memcpy(element_address(tensor, offset_of(tensor, index)), &element, sizeof element);
  });
}

// A view, with constructors and NumPy-like ways to derive others.
struct Tensor : ak_tensor {
  Tensor() : Tensor(nullptr, AK_F32, {}) {}
  Tensor(const ak_tensor& tensor) : ak_tensor(tensor) {}  // NOLINT(google-explicit-constructor)

  // A dense row-major view of host memory.
  Tensor(const void* memory, DLDataType type, const Shape& extents) : ak_tensor{} {
    if (extents.size() > AK_MAX_RANK) {
      reject("a tensor has rank ", extents.size(), "; the limit is ", AK_MAX_RANK);
    }
    struct_size = sizeof(ak_tensor);
    data = const_cast<void*>(memory);
    device = {kDLCPU, 0};
    dtype = type;
    rank = static_cast<int32_t>(extents.size());
    std::copy(extents.begin(), extents.end(), shape);
    make_dense();
  }

  template <class T>
  Tensor(const T* memory, const Shape& extents) : Tensor(memory, dtype_of<T>(), extents) {}

  // Sets row-major strides. They wrap for a shape that is too large, which every call refuses.
  void make_dense() {
    uint64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      strides[axis] = static_cast<int64_t>(stride);
      stride *= static_cast<uint64_t>(shape[axis]);
    }
  }

  Tensor transposed(int first, int second) const {
    Tensor result = *this;
    std::swap(result.shape[checked(first)], result.shape[checked(second)]);
    std::swap(result.strides[first], result.strides[second]);
    return result;
  }

  // `count` indices of one axis, from `start`, `step` apart; `step` may be negative.
  Tensor sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const {
    const int64_t extent = shape[checked(axis)];
    const int64_t last = start + (count - 1) * step;
    if (count < 0 ||
        (count > 0 && (std::min(start, last) < 0 || std::max(start, last) >= extent))) {
      reject("a slice of ", count, " from ", start, " leaves an axis of extent ", extent);
    }
    Tensor result = *this;
    result.byte_offset += start * strides[axis] * element_bytes(*this);
    result.shape[axis] = count;
    result.strides[axis] *= step;
    return result;
  }

 private:
  int checked(int axis) const {
    if (axis < 0 || axis >= rank) reject("a tensor of rank ", rank, " has no axis ", axis);
    return axis;
  }
};

}  // namespace autokernel
