// The back ends and CPU levels, by name.
#pragma once

#include <vector>

#include "autokernel/context.h"
#include "autokernel/error.hpp"

namespace autokernel {

// The values of an enum that have names, less the 0 that stands for the best.
template <class Enum>
std::vector<Enum> named_values(int32_t count) {
  std::vector<Enum> all;
  for (int32_t value = 1; value <= count; ++value) all.push_back(static_cast<Enum>(value));
  return all;
}

inline std::vector<ak_backend> backends() { return named_values<ak_backend>(ak_backend_count()); }

inline std::vector<ak_cpu_level> cpu_levels() {
  return named_values<ak_cpu_level>(ak_cpu_level_count());
}

// `what` is for the error.
inline ak_backend backend_named(std::string_view name, const char* what = "backend") {
  std::vector<ak_backend> all = backends();
  all.insert(all.begin(), AK_BACKEND_AUTO);
  for (const ak_backend backend : all) {
    if (name == ak_backend_name(backend)) return backend;
  }
  reject(what, " is \"", name, "\"; expected ", joined(all, " or ", ak_backend_name));
}

// Whether a processor of `level` can run kernels that were built for `other`.
inline bool level_includes(ak_cpu_level level, ak_cpu_level other) {
  return (ak_cpu_level_features(other) & ~ak_cpu_level_features(level)) == 0;
}

}  // namespace autokernel
