// How a statement's loads and stores move through memory.
#pragma once

#include <set>

#include "schedules/passes/ir.h"

namespace autokernel::schedules::nests {

std::set<std::string> buffers_written(const Stmt& statement);
std::set<std::string> buffers_allocated(const Stmt& statement);
bool reads_any(const Expr& value, const std::set<std::string>& buffers);

// Whether `value` is bound to its place within `statement`.
bool uses_lets_of(const Expr& value, const Stmt& statement);

// For lets around one store: the store, with the lets in its value. Otherwise `statement`.
Stmt with_lets_in_value(const Stmt& statement);

// Its nodes, each as often as it occurs.
size_t size_of(const Expr& value);

// How much `index` grows with `variable`; undefined unless that is the same everywhere.
Expr slope_of(const Expr& index, const std::string& variable);

// A load or a store of a buffer that the statement does not allocate itself.
struct Touch {
  enum Stride { kStill, kDense, kNear, kFar, kScattered };

  // Undefined where it is kScattered.
  Expr slope(const std::string& variable) const;
  Stride stride(const std::string& variable) const;

  std::string buffer;
  Expr index;  // With the statement's own lets filled in.
  Halide::Type type;
  Halide::Parameter parameter;  // Undefined for a temporary.
  bool is_store;
  int depth;        // In the statement's loops.
  bool is_steered;  // By what the statement has computed.
};

std::vector<Touch> touches_of(const Stmt& statement);

// Those in its deepest loops, where the time goes.
std::vector<Touch> hottest_touches(const Stmt& statement);

// Of walking along `variable` in vectors, in dense loads.
int cost_along(const std::vector<Touch>& touches, const std::string& variable);

// The arithmetic that the statement does on what it loads, in additions.
int operations_in(const Stmt& statement);

// Moves the loads and stores of `buffer` to `to`, at the index that `index_for` makes of theirs.
Stmt reindexed(const Stmt& statement, const std::string& buffer, const std::string& to,
               const std::function<Expr(const Expr&)>& index_for);

}  // namespace autokernel::schedules::nests
