// How a packed word of GGUF's weights differs from the stored one.
#pragma once

#include "schedules/elements.h"

namespace autokernel::generators {

// These are some of its generator's inputs.
struct WordForm {
  Halide::Expr packed(const Halide::Expr& stored, const Halide::Expr& which) const {
    return changed(stored, which, true);
  }
  Halide::Expr stored(const Halide::Expr& packed, const Halide::Expr& which) const {
    return changed(packed, which, false);
  }

  // Signed bytes become unsigned. Fifth bits move to the byte of their weight.
  Halide::GeneratorInput<int> is_signed{"is_signed"}, has_fifth_bits{"has_fifth_bits"};

 private:
  Halide::Expr changed(const Halide::Expr& word, const Halide::Expr& which, bool packs) const {
    Halide::Expr moved = Halide::cast<uint32_t>(0);
    for (int bit = 0; bit < 32; ++bit) {
      const int spread = bit % 4 * 8 + bit / 4;
      moved = moved | (word >> (packs ? bit : spread) & 1) << (packs ? spread : bit);
    }
    return schedules::branch(has_fifth_bits != 0 && which == 0, moved,
                             word ^ Halide::cast<uint32_t>(is_signed) * Halide::Expr(0x80808080U));
  }
};

}  // namespace autokernel::generators
