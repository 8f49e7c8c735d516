#include <sched.h>

#include "runtime/core/build_options.h"
#include "runtime/core/cpu/core_count.h"
#include "runtime/core/cpu/features.h"
#include "runtime/core/cpu/thread_pool.h"
#include "tests/support/on_target.h"
#include "tests/support/temporary_directory.h"

namespace autokernel::testing {
namespace {

using namespace runtime;

TEST(CpuLevel, NeedsTheOperatingSystemAsWellAsCpuid) {
  X86Registers all{~0U, ~0U, ~0U, 0x600e7, ~0U, ~0U};
  EXPECT_EQ(best_level(x86_features(all)), AK_CPU_AMX);
  all.enabled_state = 0xe7;
  EXPECT_EQ(best_level(x86_features(all)), AK_CPU_AVX512_BF16);
  all.leaf7_1_eax = 0;
  EXPECT_EQ(best_level(x86_features(all)), AK_CPU_AVX512_VBMI);
  all.leaf7_ecx = 1U << 11;
  EXPECT_EQ(best_level(x86_features(all)), AK_CPU_AVX512_VNNI);
  all.leaf7_ecx = 0;
  EXPECT_EQ(best_level(x86_features(all)), AK_CPU_AVX512);
  all.enabled_state = 0x7;
  EXPECT_EQ(best_level(x86_features(all)), AK_CPU_AVX2);
  all.leaf7_1_eax = ~0U;
  EXPECT_EQ(best_level(x86_features(all)), AK_CPU_AVX_VNNI);
  all.enabled_state = 0x3;
  EXPECT_EQ(best_level(x86_features(all)), AK_CPU_BASELINE);
}

TEST(CpuLevel, KeepsItsNameInTuningTablesWhateverItsDotProducts) {
  EXPECT_STREQ(architecture_of(AK_CPU_AMX), "avx512vbmi");
  EXPECT_STREQ(architecture_of(AK_CPU_AVX512_VNNI), "avx512");
  EXPECT_STREQ(architecture_of(AK_CPU_AVX_VNNI), "avx2");
  EXPECT_STREQ(architecture_of(AK_CPU_I8MM), "baseline");
}

TEST(CpuLevel, CanBeLoweredFromTheEnvironment) {
  const auto level_with = [](const char* name) {
    setenv("AUTOKERNEL_CPU_LEVEL", name, 1);
    return Context(ContextOptions(AK_BACKEND_CPU)).device().cpu_level;
  };
  EXPECT_EQ(level_with("baseline"), AK_CPU_BASELINE);
  EXPECT_REFUSED(level_with("sse9"), AK_INVALID_ARGUMENT, "AUTOKERNEL_CPU_LEVEL is \"sse9\"");
  EXPECT_EQ(level_with(""), best_level(cpu_features(), true));
}

TEST(CoreCount, FollowsAffinity) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(Context(ContextOptions(AK_BACKEND_CPU)).device().compute_units, 1);
  }).join();
}

TEST(CoreCount, FollowsTheTightestQuotaOfAGroupAndItsAncestors) {
  const TemporaryDirectory root;
  write_file(root / "proc/self/cgroup", "0::/pod/job\n");
  write_file(root / "sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_quota(root.path()), 0);
  write_file(root / "sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_quota(root.path()), 8);
  write_file(root / "sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  EXPECT_EQ(cgroup_quota(root.path()), 2);
}

TEST(CoreCount, FollowsAVersionOneQuotaInsideAContainer) {
  const TemporaryDirectory root;
  write_file(root / "proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n");
  write_file(root / "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write_file(root / "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_quota(root.path()), 0);
  write_file(root / "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(cgroup_quota(root.path()), 2);
}

TEST(ThreadPool, RunsEachPieceOnceAndNeverSharesASeat) {
  struct Job {
    int threads;
    std::vector<std::atomic<int>> runs;
    std::array<std::atomic<int>, 4> seated{};
  };
  ThreadPool pool(4);
  const auto run_jobs = [&] {
    for (int round = 0; round < 500; ++round) {
      Job job{1 + round % 4, std::vector<std::atomic<int>>(round % 97)};
      const auto work = [](void* closure, int index, int seat) {
        Job& job = *static_cast<Job*>(closure);
        ASSERT_LT(seat, job.threads);
        ASSERT_EQ(job.seated[seat]++, 0);
        ++job.runs[index];
        --job.seated[seat];
      };
      pool.run(job.threads, round % 97, work, &job);
      for (const std::atomic<int>& runs : job.runs) ASSERT_EQ(runs, 1);
    }
  };
  std::thread rival(run_jobs);
  run_jobs();
  rival.join();
}

// The state letter of each thread of this process but the caller.
std::string other_threads_states() {
  std::string states;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() == std::to_string(gettid())) continue;
    const std::string status = read_file(task.path() / "stat");
    states += status.at(status.rfind(')') + 2);
  }
  return states;
}

TEST(ThreadPool, UsesItsWorkersAndLetsThemSleep) {
  const size_t before = other_threads_states().size();
  ThreadPool pool(3);
  for (int round = 0; round < 2; ++round) {
    // Returns only if three threads are inside at once.
    std::atomic<int> arrived{0};
    const auto meet = [](void* closure, int, int) {
      auto& count = *static_cast<std::atomic<int>*>(closure);
      for (++count; count < 3;) std::this_thread::yield();
    };
    pool.run(3, 3, meet, &arrived);
    for (int wait = 0; wait < 1000 && other_threads_states().find('R') != std::string::npos;
         ++wait) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_EQ(other_threads_states(), std::string(before + 2, 'S'));
  }
}

}  // namespace
}  // namespace autokernel::testing
