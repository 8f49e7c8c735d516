// The names of sets of CPU features.
#pragma once

#include <array>

#include "runtime/core/build_options.h"

namespace autokernel::runtime {

struct CpuLevel {
  const char* name;
  uint64_t features;
};

// By ak_cpu_level. Of two that a processor can run, the later is the better.
inline constexpr std::array kCpuLevels{
    CpuLevel{"best", 0}, CpuLevel{"baseline", 0}, CpuLevel{"avx2", AK_FEATURE_AVX2},
    CpuLevel{"avx512", AK_FEATURE_AVX2 | AK_FEATURE_AVX512},
    CpuLevel{"avx512vbmi", AK_FEATURE_AVX2 | AK_FEATURE_AVX512 | AK_FEATURE_VBMI}};

// The best level that needs no more than `features`; AK_CPU_BEST if there is none.
constexpr ak_cpu_level best_level(uint64_t features, bool must_be_built = false) {
  size_t level = kCpuLevels.size() - 1;
  while (level > AK_CPU_BEST && ((kCpuLevels[level].features & ~features) != 0 ||
                                 (must_be_built && !is_built(kCpuLevels[level].name)))) {
    --level;
  }
  return static_cast<ak_cpu_level>(level);
}

}  // namespace autokernel::runtime
