// A generator's Ascend C. The settings are generator, symbol, types and output.
#pragma once

#include "src/codegen/instance.h"

namespace autokernel::codegen {

// Writes <output>.inc, with an ak_ascend_source for each of the types, which have commas between.
void emit_ascend_entries(const Settings& settings);

// Writes one type's source to <output>, or throws the reason why there is none.
void emit_ascend_source(const Settings& settings);

}  // namespace autokernel::codegen
