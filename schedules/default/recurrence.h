// A scan's loop, in which each point follows from the one before.
#pragma once

#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

struct Recurrence {
  // Null unless the body is one store, which reads what the iteration before stored.
  static std::optional<Recurrence> of(const Loop& loop, const Stmt& body);

  Expr value_after(const Expr& previous) const;
  Stmt store(const Expr& value) const;

  // For floats: the factor on the value before, if that is all it does and the loop leaves it
  // alone.
  Expr decay() const;

  // What stands before the first point.
  Expr start() const;

  // The loop, with the last value kept in a register.
  Stmt in_register() const;

  Loop loop;
  Stmt original;  // The store.
  Expr formula;   // With a variable in place of the value before.
};

}  // namespace autokernel::schedules::nests
