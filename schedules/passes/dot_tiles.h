// The instructions that use_dot_products() puts in place of a tile's loops.
#pragma once

#include "schedules/passes/dot_products.h"

namespace autokernel::schedules {

// A tile's loops, taken apart.
struct DotLoops {
  // An index of row or column 0 and term 0, in terms of the loops over the depth.
  struct Operand {
    std::string buffer;
    Halide::Type type;
    std::function<Expr(int)> index;  // For a row of A, or a column of B.

    Expr load(const Expr& first, int count) const;
    Expr address(const Expr& element) const {
      return address_of(buffer, cast(Halide::Int(64), element) * type.bytes());
    }
  };

  // `step` in all the loops over the depth. The innermost takes `words` at a time, rounding up.
  Stmt over_depth(int words, const Stmt& step) const;

  int terms() const { return 4 / b.type.bytes(); }  // In a word of B.
  Halide::Type sum_type() const { return terms() == 2 ? Halide::Float(32) : Halide::Int(32); }

  Stmt store(int row, int column, const Expr& value) const;

  std::vector<const ir::For*> depth;  // From the outside.
  Operand a, b;
  std::string sums;
  int pitch = 0;  // Of the sums' rows.
  int columns = 0;
  std::function<Stmt(int words)> prefetch;  // A step's share of the next tile's panels.
};

// For the first `rows` rows.
Stmt dot_in_vectors(const DotLoops& loops, int rows, const Halide::Target& target);
Stmt dot_in_blocks(const DotLoops& loops, int rows);
Stmt dot_in_tiles(const DotLoops& loops, int rows);

// An instruction of AMX, by LLVM's name.
Stmt amx(const std::string& instruction, const std::vector<Expr>& arguments);
Expr tile_register(int number);

// Sets AMX up around `body`: registers 0 to 3 for 16 by 16 sums, and 4 and 5 for A and 6 and 7 for
// B, both `words` deep.
Stmt with_tiles_configured(const Stmt& body, const Expr& words = 16);

}  // namespace autokernel::schedules
