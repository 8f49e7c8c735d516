#pragma once

#include <cstdint>
#include <string>

#include "runtime/core/cpu/levels.h"

namespace autokernel::runtime {

// What CPUID and XGETBV report.
struct X86Registers {
  uint32_t leaf1_ecx = 0;
  uint32_t leaf7_ebx = 0;
  uint32_t leaf7_ecx = 0;
  uint64_t enabled_state = 0;  // XCR0: the registers that the operating system saves.
  uint32_t leaf7_edx = 0;
  uint32_t leaf7_1_eax = 0;
};

uint64_t x86_features(const X86Registers& registers);

uint64_t cpu_features();

// Asks the system for what kernels of `level` need, and says whether they may run. Linux grants
// AMX's registers on request. Signal stacks must then be larger, so we ask only when we need them.
bool enable_level(ak_cpu_level level);

const char* cpu_architecture();
const char* cpu_name();

}  // namespace autokernel::runtime
