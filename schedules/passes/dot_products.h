// A CPU's dot products of narrow numbers, for a tile of a matmul.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

enum class DotKind : uint8_t {
  kPairs,   // vpmaddwd on 16 bits, or smull and sadalp. Unlike vpmaddubsw, they cannot saturate.
  kWords,   // vpdpbusd, vdpbf16ps or sdot.
  kBlocks,  // smmla.
  kTiles    // AMX.
};

DotKind dot_kind_of(const Halide::Target& target);

// The type that A must have for those instructions. B is i8, or u16 for the bits of bf16.
Halide::Type dot_operand_type(Halide::Type b, const Halide::Target& target);

// The names of a Func and of its loops.
struct DotTile {
  std::string sums;
  std::string row;     // The first update's loops, from the outside. Any others are around these.
  std::string vector;  // Of a panel's 16 columns, or of fewer.
  std::string lane;
  std::string term;    // Of one word of B, which are neighbours in A too.
  std::string strips;  // Around the Func: it brings other rows to the same columns.
  int rows;            // At most.
  int columns;
};

// Replaces the zeroing of `sums` and its first update, which adds A's elements times B's, with the
// target's dot products. B is in panels of [word][column][term], and the next tile's are fetched
// while the strips go by. A panel that repeats the one before is skipped. kBlocks and kTiles take
// one loop over words, and read on to a multiple of 16 words and 16 rows: A must have zeros there.
// Stops the build if the loops or the layouts differ.
void use_dot_products(const Halide::Pipeline& pipeline, const DotTile& tile,
                      const Halide::Target& target);

}  // namespace autokernel::schedules
