// The names of sets of CPU features.
#pragma once

#include <array>

#include "runtime/core/build_options.h"

namespace autokernel::runtime {

struct CpuLevel {
  const char* name;
  uint64_t features;
};

inline constexpr uint64_t kAvx512 = AK_FEATURE_AVX2 | AK_FEATURE_AVX512;
inline constexpr uint64_t kVbmi = kAvx512 | AK_FEATURE_AVX512_VNNI | AK_FEATURE_VBMI;

// By ak_cpu_level.
inline constexpr std::array kCpuLevels{
    CpuLevel{"best", 0},
    CpuLevel{"baseline", 0},
    CpuLevel{"avx2", AK_FEATURE_AVX2},
    CpuLevel{"avx512", kAvx512},
    CpuLevel{"avx512vbmi", kVbmi},
    CpuLevel{"avxvnni", AK_FEATURE_AVX2 | AK_FEATURE_AVX_VNNI},
    CpuLevel{"avx512vnni", kAvx512 | AK_FEATURE_AVX512_VNNI},
    CpuLevel{"avx512bf16", kVbmi | AK_FEATURE_AVX512_BF16},
    CpuLevel{"amx", kVbmi | AK_FEATURE_AVX512_BF16 | AK_FEATURE_AMX},
    CpuLevel{"dotprod", AK_FEATURE_DOTPROD},
    CpuLevel{"i8mm", AK_FEATURE_DOTPROD | AK_FEATURE_I8MM}};

// The level that uses the most of `features`, and no others; AK_CPU_BEST if there is none.
constexpr ak_cpu_level best_level(uint64_t features, bool must_be_built = false) {
  size_t best = AK_CPU_BEST;
  for (size_t level = AK_CPU_BASELINE; level < kCpuLevels.size(); ++level) {
    const CpuLevel& each = kCpuLevels[level];
    if ((each.features & ~features) != 0 || (must_be_built && !is_built(each.name))) continue;
    if (best == AK_CPU_BEST ||
        __builtin_popcountll(each.features) > __builtin_popcountll(kCpuLevels[best].features))
      best = level;
  }
  return static_cast<ak_cpu_level>(best);
}

}  // namespace autokernel::runtime
