#include "schedules/ops/block_tiles.h"

#include "schedules/ieee.h"
#include "schedules/passes/ptx_math.h"

namespace autokernel::schedules {

// The scale's bits, and above them the zero point.
Expr BlockTiles::word_of(const std::pair<Expr, Expr>& terms) const {
  const auto& [scale, zero] = terms;
  return Halide::cast<uint32_t>(scale) |
         Halide::cast<uint32_t>(bits_ == 4 ? nibble_bias(element_, zero) : zero) << 16;
}

Expr BlockTiles::unpacked(const Expr& byte, const Expr& word) const {
  if (bits_ == 4) return nibbles_in_pairs(element_, x_ % 2, byte, word);
  return narrowed_in_pairs(element_,
                           ieee::mul(ieee::sub(raised(byte), raised(word >> 16)),
                                     element_.widened(Halide::cast<uint16_t>(word), target_)));
}

}  // namespace autokernel::schedules
