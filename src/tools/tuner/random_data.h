#pragma once

#include <random>

#include "autokernel/tensor.hpp"

namespace autokernel::tuner {

// A dense tensor in `memory`. Floats are from -1 to 1.
inline Tensor random_in(std::vector<uint32_t>& memory, DLDataType type, const Shape& shape,
                        unsigned seed) {
  const int64_t count = element_count(Tensor(nullptr, type, shape));
  memory.resize((count * type.bits + 31) / 32);
  std::mt19937 random(seed);
  if (!is_real(type)) {
    std::generate(memory.begin(), memory.end(), random);
    return {memory.data(), type, shape};
  }
  with_element_type(type, [&](auto zero) {
    // Rounding to 16 bits is slow, so elements are drawn from a pool.
    std::vector<decltype(zero)> pool(65536);
    std::uniform_real_distribution<double> value(-1, 1);
    for (auto& element : pool) element = element_from<decltype(zero)>(value(random));
    auto* elements = reinterpret_cast<decltype(zero)*>(memory.data());
    uint64_t state = seed;
    for (int64_t i = 0; i < count; ++i) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      elements[i] = pool[state >> 48];
    }
  });
  return {memory.data(), type, shape};
}

}  // namespace autokernel::tuner
