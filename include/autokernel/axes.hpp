// Broadcasting, and merging axes so that a kernel of low rank serves tensors of any rank.
#pragma once

#include <cstdlib>
#include <initializer_list>

#include "autokernel/op.h"
#include "autokernel/tensor.hpp"

namespace autokernel {

// NumPy's rule. False, with `result` unspecified, when the shapes do not fit together.
inline bool broadcast_shapes(const Shape& a, const Shape& b, Shape& result) {
  result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  auto extent = result.end() - static_cast<std::ptrdiff_t>(shorter.size());
  for (const int64_t other : shorter) {
    if (*extent != other && *extent != 1 && other != 1) return false;
    if (*extent == 1) *extent = other;
    ++extent;
  }
  return true;
}

// `tensor` seen with `shape`, which it must broadcast to: repeated axes get stride 0.
inline Tensor broadcast_to(const ak_tensor& tensor, const Shape& shape) {
  Tensor result = tensor;
  result.rank = static_cast<int32_t>(shape.size());
  for (int axis = 0; axis < result.rank; ++axis) {
    const int source = axis - (result.rank - tensor.rank);
    result.shape[axis] = shape[axis];
    result.strides[axis] = source < 0 || tensor.shape[source] == 1 ? 0 : tensor.strides[source];
  }
  return result;
}

// One loop that steps through several tensors at once.
struct Axis {
  int64_t extent = 1;
  std::array<int64_t, AK_MAX_KERNEL_BUFFERS> strides{};
};

// The loops over the first `rank` axes of equally shaped tensors, innermost first, in the memory
// order of the last tensor. Axes of extent 1 are dropped, and neighbours merge where they can.
template <class Tensors = std::initializer_list<const ak_tensor*>>
std::vector<Axis> merged_axes(const Tensors& tensors, int rank) {
  const size_t last = tensors.size() - 1;
  std::vector<Axis> axes;
  axes.reserve(rank);
  for (int index = rank - 1; index >= 0; --index) {
    Axis axis{tensors.begin()[last]->shape[index], {}};
    std::transform(tensors.begin(), tensors.end(), axis.strides.begin(),
                   [index](const ak_tensor* tensor) { return tensor->strides[index]; });
    const auto wider = std::find_if(axes.begin(), axes.end(), [&](const Axis& other) {
      return std::abs(other.strides[last]) > std::abs(axis.strides[last]);
    });
    if (axis.extent != 1) axes.insert(wider, axis);
  }
  for (size_t outer = 1; outer < axes.size();) {
    Axis& inner = axes[outer - 1];
    const auto continues = [&](int64_t step, int64_t next) { return step * inner.extent == next; };
    if (std::equal(inner.strides.begin(), inner.strides.end(), axes[outer].strides.begin(),
                   continues)) {
      inner.extent *= axes[outer].extent;
      axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(outer));
    } else {
      ++outer;
    }
  }
  return axes;
}

// A kernel's view of an operand, built from the innermost dimension outwards.
struct View : ak_view {
  explicit View(int32_t place) : ak_view{place, 0, 0, {}, {}} {}

  View& dimension(int64_t extent, int64_t stride) {
    extents[rank] = extent;
    strides[rank++] = stride;
    return *this;
  }

  // Appends `axes`, as tensor number `which` steps through them.
  View& dimensions(const std::vector<Axis>& axes, size_t which) {
    for (const Axis& axis : axes) dimension(axis.extent, axis.strides[which]);
    return *this;
  }
};

}  // namespace autokernel
