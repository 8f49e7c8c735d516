#include "runtime/call/dependencies.h"

#include <bitset>

namespace autokernel::runtime {
namespace {

// After so many, one run waits for all, and the later ones for it. That bounds the search.
constexpr int kWindow = 1024;

bool conflict(const std::vector<MemoryAccess>& first, const std::vector<MemoryAccess>& second) {
  for (const MemoryAccess& a : first) {
    for (const MemoryAccess& b : second) {
      if ((a.writes || b.writes) && a.begin < b.end && b.begin < a.end) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::vector<int>> dependencies_of(const std::vector<std::vector<MemoryAccess>>& runs) {
  std::vector<std::vector<int>> dependencies(runs.size());
  std::vector<std::bitset<kWindow>> ancestors(kWindow);
  for (int run = 1; run < static_cast<int>(runs.size()); ++run) {
    const int first = (run - 1) / kWindow * kWindow;
    const bool joins = run % kWindow == 0;
    std::bitset<kWindow> own;
    for (int earlier = run - 1; earlier >= first; --earlier) {
      const bool has_joined = earlier == first && first > 0;
      if (own[earlier - first] || !(joins || has_joined || conflict(runs[earlier], runs[run])))
        continue;
      dependencies[run].push_back(earlier);
      own |= ancestors[earlier - first];
      own[earlier - first] = true;
    }
    if (!joins) ancestors[run - first] = own;
  }
  return dependencies;
}

}  // namespace autokernel::runtime
