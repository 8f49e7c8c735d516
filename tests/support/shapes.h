#pragma once

#include "tests/support/operand.h"

namespace autokernel::testing {

// Any rank, some thousands of elements, and a last extent near a vector's or a tile's.
inline Shape any_shape(Random& random) {
  Shape shape(random.between(0, AK_MAX_RANK));
  for (int64_t& extent : shape) extent = random.between(1, shape.size() > 4 ? 3 : 6);
  if (!shape.empty() && shape.size() < 7) {
    shape.back() = random.pick({1, 3, 4, 9, 16, 31, 32, 33, 63, 64, 65, 96, 130});
  }
  return shape;
}

}  // namespace autokernel::testing
