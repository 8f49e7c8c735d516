#pragma once

#include "autokernel/axes.hpp"

namespace autokernel::graph {

// A shape, or a list of axes. Binding makes thousands, so it needs no heap.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(values.begin(), values.end()) {}
  Dims(const int64_t* first, const int64_t* last) {
    for (; first != last; ++first) push_back(*first);
  }
  explicit Dims(const ak_tensor& tensor) : Dims(tensor.shape, tensor.shape + tensor.rank) {}

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t operator[](int64_t axis) const { return values_[axis]; }
  int64_t back() const { return values_[size_ - 1]; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }

  void push_back(int64_t value) {
    if (size_ == AK_MAX_RANK)
      reject("a tensor would have more axes than the limit of ", AK_MAX_RANK);
    values_[size_++] = value;
  }

  // Of the extents from `first` up to `last`. A shape is checked before this is asked of it.
  int64_t count(int first = 0, int last = AK_MAX_RANK) const {
    int64_t product = 1;
    for (int axis = first; axis < std::min(last, size_); ++axis) product *= values_[axis];
    return product;
  }

  bool operator==(const Dims& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }
  bool operator!=(const Dims& other) const { return !(*this == other); }

  Shape vector() const { return {begin(), end()}; }
  std::string text() const { return shape_text(vector()); }

 private:
  int size_ = 0;
  std::array<int64_t, AK_MAX_RANK> values_{};
};

// Refuses a negative extent, and a size past the limit.
void check_size(const Dims& shape);

// NumPy's rule. It refuses shapes that do not fit together.
Dims joint_shape(const Dims& a, const Dims& b);
bool broadcasts_to(const Dims& shape, const Dims& whole);

// Counted from the front.
int axis_in(int64_t axis, int rank);

// The same for several, which must differ.
Dims axes_in(const Dims& axes, int rank);

// 0, 1 and so on.
Dims first_axes(int count);

}  // namespace autokernel::graph
