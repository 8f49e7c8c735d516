// Block-quantised weights, as their users store them.
#pragma once

#include "generators/rounding.h"
#include "schedules/elements.h"
#include "schedules/layouts.h"

namespace autokernel::generators {

// These are some of its generator's inputs. A row is one output column's weights.
struct StoredBlocks {
  Expr block_size() const { return weights.dim(0).extent() * select(bits == 4, 2, 1); }

  Expr weight(const Expr& within_block, const Expr& block, const Expr& row) const {
    return field(bits == 4, within_block, weights, {block, row});
  }

  Expr zero_point(const Expr& block, const Expr& row) const {
    return branch(has_zero_points != 0, field(halved_zero_points != 0, block, zero_points, {row}),
                  select(bits == 4, 8, 128));
  }

  Expr scale(const Expr& block, const Expr& row, const Halide::Target& target) const {
    const auto widened = [&](const char* type) {
      return Element::named(type).widened(narrow_scales(block, row), target);
    };
    return branch(scale_format == kSingle, scales(block, row),
                  select(scale_format == kHalf, widened("f16"), widened("bf16")));
  }

  Expr value(const Expr& k, const Expr& row, const Halide::Target& target) const {
    // Halide cannot count trailing zeros for OpenCL or Metal, so this is the size's exponent.
    const Expr shift = (bits_of(Halide::cast<float>(block_size())) >> 23) - 127;
    const Expr block = unsafe_promise_clamped(k >> shift, 0, weights.dim(1).extent() - 1);
    return ieee::mul(
        Halide::cast<float>(weight(k & (block_size() - 1), block, row) - zero_point(block, row)),
        scale(block, row, target));
  }

  Buffers buffers() const { return {weights, scales, narrow_scales, zero_points}; }

  Halide::GeneratorInput<Halide::Buffer<uint8_t, 3>> weights{"weights"};  // (byte, block, row)
  Halide::GeneratorInput<Halide::Buffer<float, 2>> scales{"block_scales"};
  Halide::GeneratorInput<Halide::Buffer<uint16_t, 2>> narrow_scales{"narrow_scales"};
  Halide::GeneratorInput<Halide::Buffer<uint8_t, 2>> zero_points{"zero_points"};
  Halide::GeneratorInput<int> bits{"bits"}, scale_format{"scale_format"},
      has_zero_points{"has_zero_points"}, halved_zero_points{"halved_zero_points"};

 private:
  enum ScaleFormat : uint8_t { kSingle, kHalf };

  static Expr field(const Expr& is_halved, const Expr& index, const Halide::ImageParam& bytes,
                    std::vector<Expr> at) {
    const Expr shift = Halide::cast<uint32_t>(select(is_halved, 1, 0));
    at.insert(at.begin(), unsafe_promise_clamped(index >> shift, 0, bytes.width() - 1));
    const Expr byte = Halide::cast<int>(bytes(at));
    return byte >> ((Halide::cast<uint32_t>(index) & shift) * 4) & select(is_halved, 15, 255);
  }
};

}  // namespace autokernel::generators
