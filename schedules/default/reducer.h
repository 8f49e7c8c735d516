// How parts of a reduction, computed apart, become its result.
#pragma once

#include <optional>

#include "schedules/passes/ir.h"

namespace autokernel::schedules::nests {

using Values = std::vector<Expr>;  // One for each element of a Func's tuple, scalars or vectors.

class Reducer {
 public:
  // For an update that stores `values` at `args`. Null unless its terms may be taken in any order.
  static std::optional<Reducer> of(const std::string& func, const Values& args,
                                   const Values& values, const std::vector<std::string>& rvars);

  // What a part starts from, when the reduction has come as far as `totals`.
  Values start(const Values& totals) const;
  Values merged(const Values& a, const Values& b) const;

  size_t size() const { return size_; }
  bool is_sum() const;

  // An argmax or its like, whose first best term wins.
  bool is_search() const { return operations_.empty(); }

 private:
  static std::optional<Reducer> search_of(const std::string& func, const Values& args,
                                          const Values& values,
                                          const std::vector<std::string>& rvars);

  size_t size_ = 0;
  std::vector<ir::IRNodeType> operations_;
  size_t key_ = 0;  // The element that a search compares.
  bool seeks_largest_ = false;
  std::vector<size_t> places_;  // Those that hold its variables, innermost first.
};

}  // namespace autokernel::schedules::nests
