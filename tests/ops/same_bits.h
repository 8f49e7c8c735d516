// For tests in which every processor must reach one number.
#pragma once

#include "tests/support/operand.h"

namespace autokernel::testing {

// Bytes, or floats from -1 to 1. They are the same with any test seed.
class FixedOperands {
 public:
  Operand operator()(const Shape& shape, DLDataType type = AK_F32) {
    return Operand(type, shape, Layout::kDense, random_).fill([&] {
      return type.bits == 8 ? static_cast<double>(bits_() % 256)
                            : static_cast<double>(bits_() % 2048) / 1024 - 1;
    });
  }

 private:
  Random random_{1};
  std::mt19937 bits_{1};
};

struct Checksum {
  void add(const std::vector<float>& results) {
    for (const float result : results) {
      EXPECT_TRUE(std::isnormal(result));
      uint32_t bits = 0;
      std::memcpy(&bits, &result, sizeof bits);
      value = value * 1099511628211U + bits;
    }
  }

  uint64_t value = 0;
};

}  // namespace autokernel::testing
