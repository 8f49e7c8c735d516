// Rows that follow one another in memory, which one loop can cover.
#pragma once

#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

// When running `columns` past its end does what the next `rows` would. Undefined if it never does.
Expr flatness_of(const Loop& columns, const Loop& rows, const Stmt& body);

// Where that holds, loop 0 takes over the next loops' iterations.
Nest with_rows_joined(Nest nest, Lets& lets);

}  // namespace autokernel::schedules::nests
