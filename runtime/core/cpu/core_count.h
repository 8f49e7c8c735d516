#pragma once

#include <string>

namespace autokernel::runtime {

// The cores that this thread may run on, capped by its control group's CPU quota.
int usable_cores();

// The tightest quota on the process's control group and its ancestors, rounded up to whole cores;
// 0 when there is none. `root` is where /proc and /sys are found.
int cgroup_quota(const std::string& root);

}  // namespace autokernel::runtime
