#include "runtime/core/cpu/core_count.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>
#include <vector>

#include "autokernel/context.h"

namespace autokernel::runtime {
namespace {

int affinity_count() {
#ifdef __linux__
  // One cpu_set_t holds only 1024 cores, and the call fails on a host that could have more.
  std::vector<cpu_set_t> mask(16);
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(0, bytes, mask.data()) == 0) return CPU_COUNT_S(bytes, mask.data());
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

// "max" and -1, which mean no limit, both give 0.
int quota_in(const std::string& directory, bool unified) {
  double quota = 0;
  double period = 0;
  if (unified) {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return 0;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), AK_MAX_THREADS));
}

}  // namespace

int cgroup_quota(const std::string& root) {
  int tightest = 0;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A container sees its own group at the mount point, whatever its path says.
    for (size_t end = path.size(); end != std::string::npos;
         end = end == 0 ? std::string::npos : path.rfind('/', end - 1)) {
      const int quota = quota_in(mount + path.substr(0, end), unified);
      if (quota > 0 && (tightest == 0 || quota < tightest)) tightest = quota;
    }
  }
  return tightest;
}

int usable_cores() {
  const int quota = cgroup_quota("");
  return std::clamp(affinity_count(), 1, quota > 0 ? quota : AK_MAX_THREADS);
}

}  // namespace autokernel::runtime
