#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/support/on_target.h"

namespace autokernel::testing {
namespace {

// Whether `work` returns true in a forked child, within some seconds.
bool holds_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    bool held = false;
    error_from([&] { held = work(); });
    _exit(held ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

// A thread that is still starting may hold a lock of AddressSanitizer's, which a child would
// inherit.
[[maybe_unused]] void wait_until_the_other_threads_sleep() {
  const auto is_running = [](const std::filesystem::directory_entry& thread) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "stat"), status);
    return status.find(") R ") != std::string::npos || status.find(") D ") != std::string::npos;
  };
  while (std::count_if(std::filesystem::directory_iterator("/proc/self/task"), {}, is_running) > 1)
    std::this_thread::yield();
}

// Large enough for threads, and for scratch from the context's pool.
struct Work {
  bool is_right_on(const Context& context) {
    const Tensor matrix(ones.data(), {192, 192});
    std::fill(result.begin(), result.end(), 0);
    report = gemm(context, matrix, matrix, Tensor(result.data(), {192, 192}));
    return std::count(result.begin(), result.end(), 192) == std::ptrdiff_t{192} * 192;
  }

  std::vector<float> ones = std::vector<float>(size_t{192} * 192, 1);
  std::vector<float> result = ones;
  Report report;
};

using Fork = OnTarget;

TEST_P(Fork, LeavesAChildAContextThatItCanUseAndDestroy) {
  ContextOptions wanted = options();
  wanted.fallback = AK_FALLBACK_HOST_TENSORS;
  std::optional<Context> used(wanted);
  Work work;
  ASSERT_TRUE(work.is_right_on(*used));
#ifdef __SANITIZE_ADDRESS__
  wait_until_the_other_threads_sleep();
#endif
  EXPECT_TRUE(holds_in_child([&] {
    const bool right = work.is_right_on(*used);
    used.reset();
    const bool explained = std::strstr(work.report.fallback_reason, "forked") != nullptr;
    return right && explained != on_cpu() && work.is_right_on(Context(wanted)) &&
           work.report.backend == AK_BACKEND_CPU;
  }));
  EXPECT_TRUE(work.is_right_on(*used));
  EXPECT_EQ(work.report.backend, GetParam().backend);
}

ON_EVERY_TARGET(Fork);

TEST(ForkedChild, StartsWorkersOfItsOwnWhileTheParentsAreBusy) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer's own allocator can be left locked by a fork";
#endif
  ContextOptions options(AK_BACKEND_CPU);
  options.threads = 3;
  const Context context(options);
  std::atomic<bool> done{false};
  std::thread busy([&] {
    for (Work work; !done;) EXPECT_TRUE(work.is_right_on(context));
  });
  for (int round = 0; round < 100; ++round) {
    EXPECT_TRUE(holds_in_child([&] {
      return Work().is_right_on(context) &&
             std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) == 3;
    }));
  }
  done = true;
  busy.join();
}

}  // namespace
}  // namespace autokernel::testing
