// What LLVM's PTX needs before NVIDIA's assembler takes it as it was meant.
#pragma once

#include <string>

namespace autokernel::schedules {

// Names a target and a version that have the source's instructions. `target` is the line that
// inline PTX asked for, or empty.
std::string with_header_for(std::string source, std::string target);

// LLVM stores a register's low bits directly. If a float instruction wrote that register, ptxas
// converts its value to an integer instead, unless the truncation is spelt out.
std::string with_narrow_stores_truncated(const std::string& source);

}  // namespace autokernel::schedules
