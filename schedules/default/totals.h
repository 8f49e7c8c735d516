// The registers that a reduction's loops update.
#pragma once

#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

struct Totals {
  // Null unless `update` writes only constant places of one buffer for each of the reducer's
  // values.
  static std::optional<Totals> of(const Stmt& update, const std::optional<Reducer>& reducer);

  // The same under other names, with the points numbered from zero.
  Totals renamed(const std::string& suffix) const;
  Stmt allocated(const Expr& size, const Stmt& body,
                 Halide::MemoryType memory = Halide::MemoryType::Register) const;

  // `update` on `others`, at the index that `index_for` gives for a point's number.
  Stmt moved(const Stmt& update, const Totals& others,
             const std::function<Expr(int)>& index_for) const;

  Values at(const Expr& index) const;
  Stmt set(const Expr& index, const Values& values) const;

  // `each` for each point's number and index.
  Stmt for_each(const std::function<Stmt(int, const Expr&)>& each) const;
  int count() const { return static_cast<int>(points.size()); }

  // Runs `part`, which updates these totals, on new ones. `finish` gets each point's number, index
  // and result.
  Stmt apart(const Stmt& part,
             const std::function<Stmt(int, const Expr&, const Values&)>& finish) const;
  Stmt merge(const Expr& index, const Values& part) const;

  Reducer reducer;
  std::vector<std::string> buffers;
  std::vector<Halide::Type> types;
  std::vector<int> points;  // Jammed loops have several.
};

// Sums a long loop of floats in blocks, so that the error does not grow with its length. `lower`
// makes the loop of one block, or else the whole.
Stmt summed_in_blocks(const Loop& loop, const Stmt& update, const Plan& plan,
                      const std::function<Stmt(const Loop&, const Stmt&)>& lower);

// The same for each such loop in `statement`.
Stmt with_sums_in_blocks(const Stmt& statement, const Plan& plan);

}  // namespace autokernel::schedules::nests
