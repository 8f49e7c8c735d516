#pragma once

#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"

namespace autokernel {

// T is uint8_t or uint16_t.
template <class T>
std::vector<T> gamma_table(double gamma) {
  std::vector<T> entries(size_t{std::numeric_limits<T>::max()} + 1);
  const Tensor table(entries.data(), {static_cast<int64_t>(entries.size())});
  check(ak_gamma_table(gamma, &table));
  return entries;
}

}  // namespace autokernel
