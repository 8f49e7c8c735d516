// The part of a buffer that Hopper's copy engine moves, as the loops that it replaces describe it.
#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::schedules {

constexpr int kBoxRowBytes = 128;
constexpr int kPatternBytes = 8 * kBoxRowBytes;  // The swizzle repeats after this.

// Carry an element's coordinates through lowering, after its load.
constexpr const char* kElementAt = "ak_element_at";
constexpr const char* kElementFor = "ak_element_for";

// A block's Func whose rows have 128 bytes, or else 64. Its boxes of `rows` follow on along them.
struct Boxes {
  // Finds the buffer that the Func is copied from or to. Stops the build unless that copy is an
  // element_or_zero() or an element_for(), whose elements lie as boxes do.
  Boxes(const Stmt& kernel, std::string name, int box_rows, int box_row_bytes = kBoxRowBytes);

  int count() const { return bytes / (rows * row_bytes); }

  // Of a box's first element, as the engine takes them.
  std::vector<Expr> coordinates(const Expr& box, const Expr& row = 0) const {
    return {origin[dense_axis] + box * row_length, origin[1 - dense_axis] + row, origin[2],
            origin[3]};
  }

  std::string func;
  int rows, row_bytes;
  std::string buffer;  // The Func's.
  std::string global;
  int bytes = 0, dense_axis = 0, row_axis = 1, row_length = 0;
  std::vector<Expr> origin;
};

// Has each load and store of the Func use shared memory from `start` on, swizzled. With
// `rows_of_warp`, stops the build unless each warp stores only so many rows of its own.
Stmt in_swizzled_memory(const Stmt& statement, const Boxes& boxes, const Expr& start,
                        const std::string& thread, int rows_of_warp = 0);

}  // namespace autokernel::schedules
