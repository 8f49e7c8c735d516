#include "runtime/core/cpu/features.h"

#include <array>
#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#else
#include <sys/auxv.h>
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
  if (has_bits(registers.leaf7_1_eax, 4)) features |= AK_FEATURE_AVX_VNNI;
  // The mask and ZMM state.
  if (!has_bits(registers.enabled_state, 5, 6, 7)) return features;
  if (has_bits(registers.leaf7_ebx, 16, 17, 28, 30, 31)) features |= AK_FEATURE_AVX512;
  // With IFMA, which LLVM assumes along with it.
  if (has_bits(registers.leaf7_ebx, 21) && has_bits(registers.leaf7_ecx, 1))
    features |= AK_FEATURE_VBMI;
  if (has_bits(registers.leaf7_ecx, 11)) features |= AK_FEATURE_AVX512_VNNI;
  if (has_bits(registers.leaf7_1_eax, 5)) features |= AK_FEATURE_AVX512_BF16;
  if (has_bits(registers.leaf7_edx, 22, 24, 25) && has_bits(registers.enabled_state, 17, 18))
    features |= AK_FEATURE_AMX;
  return features;
}

#ifdef __x86_64__

namespace {

std::array<uint32_t, 4> cpuid(uint32_t leaf, uint32_t part = 0) {
  std::array<uint32_t, 4> words{};
  __get_cpuid_count(leaf, part, words.data(), &words[1], &words[2], &words[3]);
  return words;
}

X86Registers read_registers() {
  const std::array<uint32_t, 4> leaf7 = cpuid(7);
  X86Registers registers{cpuid(1)[2], leaf7[1], leaf7[2],
                         0,           leaf7[3], leaf7[0] >= 1 ? cpuid(7, 1)[0] : 0};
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

bool enable_level([[maybe_unused]] ak_cpu_level level) {
#ifdef __linux__
  if (level == AK_CPU_AMX) {
    constexpr int kRequestPermission = 0x1023, kTileData = 18;
    static const bool is_granted = syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
    return is_granted;
  }
#endif
  return true;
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

uint64_t cpu_features() {
#ifdef __APPLE__
  const auto has = [](const char* name) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  static const bool has_dotprod = has("hw.optional.arm.FEAT_DotProd"),
                    has_i8mm = has("hw.optional.arm.FEAT_I8MM");
#else
  // Older C libraries have no names for these bits.
  const bool has_dotprod = has_bits(getauxval(AT_HWCAP), 20),
             has_i8mm = has_bits(getauxval(AT_HWCAP2), 13);
#endif
  return (has_dotprod ? AK_FEATURE_DOTPROD : 0) | (has_i8mm ? AK_FEATURE_I8MM : 0);
}

bool enable_level(ak_cpu_level /*level*/) { return true; }
const char* cpu_architecture() { return "AArch64"; }
const char* cpu_name() { return "CPU"; }

#endif

}  // namespace autokernel::runtime
