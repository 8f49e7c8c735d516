#pragma once

#include <string>

namespace autokernel::codegen {

// The initialiser of an ak_packed_text that holds `source`.
std::string packed_literal(const std::string& source);

}  // namespace autokernel::codegen
