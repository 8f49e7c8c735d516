// A nest that reads along one of its loops what it writes along another.
#pragma once

#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

// The loop along which the loads that loop 0 crosses are dense; 0 if there is none.
size_t transposed_loop(const Nest& nest);

// The body, with what `replace` gives for each of those loads.
Stmt with_crossing_loads_replaced(const Nest& nest, size_t other,
                                  const std::function<Expr(const Expr&)>& replace);

}  // namespace autokernel::schedules::nests
