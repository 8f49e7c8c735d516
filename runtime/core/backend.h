// What the runtime knows of each back end. runtime/backends/table.cpp has the rows.
#pragma once

#include <algorithm>

#include "runtime/core/device.h"

namespace autokernel::runtime {

struct Backend {
  ak_backend id;
  const char* name;
  DLDeviceType place;
  // Null for the CPU, and if the build left it out. It throws if the driver is missing or broken.
  std::unique_ptr<Driver> (*load)();
};

constexpr size_t kMostBackends = 16;

// The best first, and so the CPU last.
struct Backends {
  const Backend* begin() const;
  const Backend* end() const;
};

// Null if there is none.
template <class Matches>
const Backend* find_backend(Matches&& matches) {
  const Backend* found = std::find_if(Backends().begin(), Backends().end(), matches);
  return found != Backends().end() ? found : nullptr;
}

inline const Backend& backend_of(ak_backend id) {
  return *find_backend([id](const Backend& each) { return each.id == id; });
}

}  // namespace autokernel::runtime
