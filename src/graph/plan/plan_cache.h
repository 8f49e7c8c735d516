#pragma once

#include "src/graph/plan/builder.h"
#include "src/graph/plan/schedule.h"

namespace autokernel::graph {

// The plans of one binding. Calls that differ only in their addresses share one, as a network's
// layers do, and the next binding keeps those that it can use.
class PlanCache {
 public:
  CachedPlan& plan_for(const Context& context, const Call& call);
  void keep_only(const std::vector<Schedule::Step>& steps);

 private:
  struct Entry {
    std::vector<int64_t> key;
    CachedPlan plan;
  };

  std::unordered_multimap<uint64_t, Entry> entries_;  // By the key's hash.
};

}  // namespace autokernel::graph
