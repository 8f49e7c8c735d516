// A matmul, or any reduction whose operands are shared as a matmul's are.
#pragma once

#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

// The body of a nest whose loop 0 runs across the result's columns.
struct Contraction {
  struct Total {
    std::string buffer;
    Halide::Type type;
  };

  // A part of the term that reads memory, and stands in the update as a variable.
  struct Operand {
    std::string name;
    Expr value;
  };

  // Null unless the body has one nest of reduction loops, in which each load is the same for all
  // columns or for all rows.
  static std::optional<Contraction> of(const Nest& nest, const Plan& plan);

  // `statement` with each total in `buffer` + `suffix`, at `index`.
  Stmt with_totals_at(const Stmt& statement, const std::string& suffix, const Expr& index) const;

  size_t down;  // The nest's loop over rows.
  std::vector<Total> totals;
  Stmt before, after;
  Nest steps;  // The reduction's loops, around the update.
  std::vector<Operand> of_columns, of_rows;
  bool is_float_sum;
};

}  // namespace autokernel::schedules::nests
