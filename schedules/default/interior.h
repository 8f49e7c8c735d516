// Boundary conditions, kept out of most of a loop.
#pragma once

#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

// The iterations of a loop in which no index is clamped.
struct Interior {
  Interior(const Loop& loop, const Stmt& whole_body);

  // `whole_body` for the iterations outside the `count` from `from` on.
  Stmt edges(const Expr& from, const Expr& count) const;

  bool has_edges = false;
  Expr first, end;  // Within the loop, and in that order.
  Stmt body;        // Right only for those.

 private:
  Loop loop_;
  Stmt whole_body_;
};

// `body` without the clamps that no iteration of the loop needs.
Stmt without_idle_clamps(const Loop& loop, const Stmt& body);

}  // namespace autokernel::schedules::nests
