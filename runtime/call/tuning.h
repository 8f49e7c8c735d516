// Looking a call up in its op's tuning tables.
#pragma once

#include "runtime/call/bound_call.h"
#include "runtime/core/context.h"

namespace autokernel::runtime {

// The class of a call whose op names none: that of its largest operand's shape.
void classify_by_default(const BoundCall& call, ak_planner& planner);

// The kernel that the most specific entry names; null if no entry applies.
const ak_kernel* tuned_kernel(const ak_op& op, const Context& context, const ak_planner& planner,
                              const char* types);

}  // namespace autokernel::runtime
