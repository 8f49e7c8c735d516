// For tests of ops that slide a window.
#pragma once

#include "tests/ops/layer_test.h"

namespace autokernel::testing {

struct Side {
  int64_t extent = 1, size = 1, stride = 1, dilation = 1, before = 0, after = 0;

  int64_t source(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - before;
  }
  bool holds(int64_t place) const { return place >= 0 && place < extent; }

  int64_t outputs(bool round_up = false) const {
    int64_t count = 0;
    while (source(count, size - 1) < extent + after) ++count;
    const bool is_ragged = source(count - 1, size - 1) < extent + after - 1;
    if (round_up && is_ragged) ++count;
    return round_up && source(count - 1, 0) >= extent ? count - 1 : count;
  }
};

inline std::vector<ak_attribute> attributes_of(const Side& y, const Side& x) {
  return {int_attribute("stride_y", y.stride),     int_attribute("stride_x", x.stride),
          int_attribute("dilation_y", y.dilation), int_attribute("dilation_x", x.dilation),
          int_attribute("pad_top", y.before),      int_attribute("pad_left", x.before),
          int_attribute("pad_bottom", y.after),    int_attribute("pad_right", x.after)};
}

class WindowTest : public LayerTest {
 protected:
  Side any_side(bool pads) {
    Side side{1, random_.pick({1, 1, 2, 3, 3, 5}), random_.pick({1, 1, 2, 3}),
              random_.pick({1, 1, 1, 2})};
    if (pads)
      std::tie(side.before, side.after) = std::pair(random_.between(0, 3), random_.between(0, 3));
    side.extent =
        std::max<int64_t>((side.size - 1) * side.dilation + 1 - side.before - side.after, 1) +
        random_.between(0, 8);
    return side;
  }

  // (batch, channel, height, width), which in memory mostly has its channels last.
  Operand images(const Shape& shape, DLDataType type = AK_F32) {
    if (!channels_last_ || random_.one_in(10)) return blank(type, shape);
    const Operand stored(type, {shape[0], shape[2], shape[3], shape[1]}, layout_, random_);
    return stored.with_view(stored.view.transposed(1, 3).transposed(2, 3));
  }

  bool channels_last_ = true;
};

}  // namespace autokernel::testing
