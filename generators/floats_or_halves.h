// An input that each call gives as f32 or as f16.
#pragma once

#include "schedules/ops/attention.h"

namespace autokernel::generators {

// These are some of its generator's inputs. The buffers have one shape.
template <int Rank>
struct FloatsOrHalves {
  explicit FloatsOrHalves(const std::string& name)
      : floats(name), halves(name + "_halves"), is_narrow(name + "_is_narrow") {}

  schedules::WidenedOperand operand(const Halide::Target& target) const {
    return {floats, halves, is_narrow != 0, target};
  }
  schedules::Buffers buffers() const { return {floats, halves}; }

  Halide::GeneratorInput<Halide::Buffer<float, Rank>> floats;
  Halide::GeneratorInput<Halide::Buffer<uint16_t, Rank>> halves;
  Halide::GeneratorInput<int> is_narrow;
};

}  // namespace autokernel::generators
