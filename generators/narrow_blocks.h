// Block-quantised weights with scales of 16 bits, as CUDA's kernels read them.
#pragma once

#include "schedules/elements.h"
#include "schedules/layouts.h"

namespace autokernel::generators {

// These are some of its generator's inputs.
struct NarrowBlocks {
  // The stored scale and the zero point of a column's run of 32 weights. Both may be past the ends.
  std::pair<Halide::Expr, Halide::Expr> terms(const Halide::Expr& run, const Halide::Expr& column,
                                              int bits) const {
    using Halide::cast, Halide::Expr;
    const Expr block = clamp(run >> cast<uint32_t>(block_shift), 0, scales.width() - 1);
    const Expr own = min(column, scales.height() - 1);
    const Expr halved = cast<uint32_t>(halved_zero_points);
    const Expr byte =
        zero_points(unsafe_promise_clamped(block >> halved, 0, zero_points.width() - 1), own);
    const Expr zero =
        cast<int>(byte) >> ((cast<uint32_t>(block) & halved) * 4) & select(halved != 0, 15, 255);
    return {scales(block, own), schedules::branch(has_zero_points != 0, zero, 1 << (bits - 1))};
  }

  Halide::GeneratorInput<Halide::Buffer<uint8_t, 2>> bytes{"bytes"};  // (byte, column)
  Halide::GeneratorInput<Halide::Buffer<uint16_t, 2>> scales{"narrow_scales"};
  Halide::GeneratorInput<Halide::Buffer<uint8_t, 2>> zero_points{"zero_points"};
  // A block has 32 weights, doubled so many times.
  Halide::GeneratorInput<int> block_shift{"block_shift"};
  Halide::GeneratorInput<int> has_zero_points{"has_zero_points"},
      halved_zero_points{"halved_zero_points"};
};

}  // namespace autokernel::generators
