#include "src/graph/ir/dims.h"

namespace autokernel::graph {

void check_size(const Dims& shape) {
  double count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) reject("a shape is ", shape.text(), "; extents cannot be negative");
    count *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (count > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, "shape ", shape.text(), " is past the limit of ", AK_MAX_ELEMENTS,
         " elements");
  }
}

Dims joint_shape(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return joint_shape(b, a);
  Dims result = a;
  for (int axis = 0; axis < b.size(); ++axis) {
    int64_t& extent = result[a.size() - b.size() + axis];
    if (extent != b[axis] && extent != 1 && b[axis] != 1)
      reject("shapes ", a.text(), " and ", b.text(), " do not broadcast");
    if (extent == 1) extent = b[axis];
  }
  return result;
}

bool broadcasts_to(const Dims& shape, const Dims& whole) {
  return shape.size() <= whole.size() &&
         std::equal(shape.begin(), shape.end(), whole.end() - shape.size(),
                    [](int64_t own, int64_t other) { return own == other || own == 1; });
}

int axis_in(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) reject("there is no axis ", axis, " among ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims axes_in(const Dims& axes, int rank) {
  Dims result;
  for (const int64_t axis : axes) {
    if (std::count(result.begin(), result.end(), axis_in(axis, rank)) > 0)
      reject("axes ", axes.text(), " has one twice");
    result.push_back(axis_in(axis, rank));
  }
  return result;
}

Dims first_axes(int count) {
  Dims axes;
  while (axes.size() < count) axes.push_back(axes.size());
  return axes;
}

}  // namespace autokernel::graph
