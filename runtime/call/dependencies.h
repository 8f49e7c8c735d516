// Which of a sequence's runs must wait for which, so that a device may overlap the others.
#pragma once

#include <cstdint>
#include <vector>

namespace autokernel::runtime {

struct MemoryAccess {
  uint64_t begin, end;
  bool writes;
};

// For each run, the earlier ones that it waits for, less those that these wait for in turn.
std::vector<std::vector<int>> dependencies_of(const std::vector<std::vector<MemoryAccess>>& runs);

}  // namespace autokernel::runtime
