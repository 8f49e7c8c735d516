#include "runtime/core/cpu/features.h"

#include <array>
#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace autokernel::runtime {
namespace {

template <class... Bits>
bool has_bits(uint64_t word, Bits... bits) {
  return ((((word >> bits) & 1) != 0) && ...);
}

}  // namespace

uint64_t x86_features(const X86Registers& registers) {
  uint64_t features = 0;
  // FMA, MOVBE, OSXSAVE, AVX and F16C; BMI1, AVX2 and BMI2; the XMM and YMM state.
  if (has_bits(registers.leaf1_ecx, 12, 22, 27, 28, 29) && has_bits(registers.leaf7_ebx, 3, 5, 8) &&
      has_bits(registers.enabled_state, 1, 2))
    features |= AK_FEATURE_AVX2;
  // The mask and ZMM state.
  if (!has_bits(registers.enabled_state, 5, 6, 7)) return features;
  if (has_bits(registers.leaf7_ebx, 16, 17, 28, 30, 31)) features |= AK_FEATURE_AVX512;
  // With IFMA, which LLVM assumes along with it.
  if (has_bits(registers.leaf7_ebx, 21) && has_bits(registers.leaf7_ecx, 1))
    features |= AK_FEATURE_VBMI;
  return features;
}

#ifdef __x86_64__

namespace {

std::array<uint32_t, 4> cpuid(uint32_t leaf) {
  std::array<uint32_t, 4> words{};
  __get_cpuid_count(leaf, 0, words.data(), &words[1], &words[2], &words[3]);
  return words;
}

X86Registers read_registers() {
  const std::array<uint32_t, 4> leaf7 = cpuid(7);
  X86Registers registers{cpuid(1)[2], leaf7[1], leaf7[2], 0};
  if (has_bits(registers.leaf1_ecx, 27)) {
    uint32_t low = 0;
    uint32_t high = 0;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    registers.enabled_state = low;
  }
  return registers;
}

}  // namespace

uint64_t cpu_features() {
  static const uint64_t features = x86_features(read_registers());
  return features;
}

const char* cpu_architecture() { return "x86-64"; }

namespace {

std::string read_name() {
  std::array<char, 49> brand{};
  for (size_t part = 0; part < 3; ++part) {
    std::memcpy(&brand[16 * part], cpuid(0x80000002 + part).data(), 16);
  }
  std::string name = brand.data();
  name.erase(name.find_last_not_of(' ') + 1);
  name.erase(0, name.find_first_not_of(' '));
  return name.empty() ? "CPU" : name;
}

}  // namespace

// Kept, because a virtual machine takes microseconds over each cpuid.
const char* cpu_name() {
  static const auto name = [] {
    std::array<char, 49> text{};
    read_name().copy(text.data(), text.size() - 1);
    return text;
  }();
  return name.data();
}

#else

uint64_t cpu_features() { return 0; }
const char* cpu_architecture() { return "AArch64"; }
const char* cpu_name() { return "CPU"; }

#endif

}  // namespace autokernel::runtime
