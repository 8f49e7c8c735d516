// Neighbours in a buffer, which CUDA moves in one aligned access of one to four words.
#pragma once

#include "schedules/default/accesses.h"
#include "schedules/default/nest.h"

namespace autokernel::schedules::nests {

// When the access starts on a multiple of `lanes` at `variable` 0. Undefined if strides alone do
// not decide that.
Expr alignment_of(const Touch& touch, const std::string& variable, int lanes);

// Each copies `lanes` elements from `first` on, between the access's buffer and `registers`.
Stmt load_words(const ir::Load& load, const Expr& first, int lanes, const std::string& registers);
Stmt store_words(const ir::Store& store, const Expr& first, int lanes,
                 const std::string& registers);

}  // namespace autokernel::schedules::nests
