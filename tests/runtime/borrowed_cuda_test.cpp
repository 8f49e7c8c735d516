// A host program that owns its CUDA context, stream and memory.
#include <dlfcn.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "tests/support/events.h"
#include "tests/support/on_target.h"
#include "user_smooth.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;

// Calls the driver, which the tests do not link.
template <class... Arguments>
void cuda(const char* function, Arguments... arguments) {
  void* address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), function);
  ASSERT_EQ(reinterpret_cast<int (*)(Arguments...)>(address)(arguments...), 0) << function;
}

class BorrowedCuda : public OnTarget {
 protected:
  static constexpr int64_t kCount = 1 << 16;
  static constexpr size_t kBytes = kCount * sizeof(float);

  // The context is not the primary one, and stays current on this thread.
  void SetUp() override {
    OnTarget::SetUp();
    if (IsSkipped() || HasFailure()) return;
    cuda("cuCtxCreate_v2", &own_, 0U, 0);
    cuda("cuStreamCreate", &stream_, 1U);
    cuda("cuMemAlloc_v2", &memory_, kBytes);
  }

  // Each of these fails if we have destroyed what we borrowed.
  void TearDown() override {
    if (own_ == nullptr) return;
    void* current = nullptr;
    cuda("cuCtxGetCurrent", &current);
    EXPECT_EQ(current, own_);
    cuda("cuMemFree_v2", memory_);
    cuda("cuStreamDestroy_v2", stream_);
    cuda("cuCtxDestroy_v2", own_);
  }

  ContextOptions borrowing(ak_fallback policy = AK_FALLBACK_NEVER) {
    handles_ = {sizeof handles_, own_, stream_};
    ContextOptions result(AK_BACKEND_CUDA, policy);
    result.borrow = &handles_;
    return result;
  }

  void fill_with_ones() const {
    cuda("cuMemsetD32Async", memory_, 0x3f800000U, size_t{kCount}, stream_);
  }

  template <class T = float>
  std::vector<T> read() const {
    std::vector<T> values(kBytes / sizeof(T));
    cuda("cuMemcpyDtoHAsync_v2", values.data(), memory_, kBytes, stream_);
    cuda("cuStreamSynchronize", stream_);
    return values;
  }

  // Captures `work` in the strictest mode, and replays it.
  void replay(int times, const std::function<void()>& work) const {
    void* graph = nullptr;
    void* runnable = nullptr;
    cuda("cuStreamBeginCapture_v2", stream_, 0);
    work();
    cuda("cuStreamEndCapture", stream_, &graph);
    cuda("cuGraphInstantiateWithFlags", &runnable, graph, uint64_t{0});
    for (int i = 0; i < times; ++i) cuda("cuGraphLaunch", runnable, stream_);
    cuda("cuGraphExecDestroy", runnable);
    cuda("cuGraphDestroy", graph);
  }

  static int64_t free_bytes() {
    size_t free = 0;
    size_t total = 0;
    cuda("cuMemGetInfo_v2", &free, &total);
    return static_cast<int64_t>(free);
  }

  void* own_ = nullptr;
  void* stream_ = nullptr;
  void* memory_ = nullptr;
  ak_handles handles_{};
};

TEST_P(BorrowedCuda, OrdersWorkOnTheStreamAndDoesNotWait) {
  const Context borrowed(borrowing());
  const Tensor all = borrowed.wrap(memory_, AK_F32, {kCount});
  add(borrowed, all, all, all);  // Loading a kernel may wait, inside the driver.
  // Nothing can finish until the gate opens, so a hidden wait would hang.
  std::atomic<bool> open{false};
  void (*gate)(void*) = [](void* flag) {
    while (!*static_cast<std::atomic<bool>*>(flag)) std::this_thread::yield();
  };
  cuda("cuLaunchHostFunc", stream_, gate, &open);
  fill_with_ones();
  std::thread([&] {
    for (int round = 0; round < 10; ++round) {
      EXPECT_EQ(add(borrowed, all, all, all).backend, AK_BACKEND_CUDA);
    }
  }).join();
  open = true;
  EXPECT_THAT(read(), Each(1024));
}

TEST_P(BorrowedCuda, WrapsAPointerAtAnyOffsetWithNoCopy) {
  Events events;
  const Context borrowed(events.attached_to(borrowing()));
  std::vector<float> expected(kCount, 1);
  fill_with_ones();
  for (const int first : {0, 1, 2, 3, 4, 33, 1027}) {
    const Tensor by_pointer = borrowed.wrap(static_cast<float*>(memory_) + first, AK_F32, {99});
    const Tensor by_offset = borrowed.wrap(memory_, AK_F32, {99}, first * sizeof(float));
    add(borrowed, by_pointer, by_pointer, by_offset);
    for (int i = 0; i < 99; ++i) expected[first + i] *= 2;
  }
  EXPECT_EQ(read(), expected);
  EXPECT_EQ(events.count(AK_EVENT_LAUNCH) + events.count(AK_EVENT_BUILD), events.all.size());
}

TEST_P(BorrowedCuda, FindsTheStreamsContextAndRefusesAnother) {
  const Context borrowed = Context::borrowing(AK_BACKEND_CUDA, stream_);
  EXPECT_EQ(borrowed.handles().context, own_);
  EXPECT_EQ(borrowed.on_queue(nullptr).handles().context, own_);
  EXPECT_REFUSED(context().on_queue(stream_), AK_INVALID_ARGUMENT, "another CUDA context");
}

TEST_P(BorrowedCuda, ReplaysPreparedAndUnpreparedCallsInAGraph) {
  Events events;
  const Context borrowed(events.attached_to(borrowing()));
  const Tensor all = borrowed.wrap(memory_, AK_F32, {kCount});
  const Arguments arguments{{all, all}, {all}};
  const Plan plan(borrowed, ak_add_op(), arguments);
  fill_with_ones();
  replay(3, [&] {
    plan.run(arguments.addresses());
    const Tensor unaligned = all.sliced(0, 1, 5);  // Its kernel is first loaded during the capture.
    add(borrowed, unaligned, unaligned, unaligned);
  });
  std::vector<float> expected(kCount, 8);
  std::fill_n(expected.begin() + 1, 5, 64);
  EXPECT_EQ(read(), expected);
}

TEST_P(BorrowedCuda, ReplaysAnOpThatHasTemporaries) {
  const Context borrowed(borrowing());
  cuda("cuMemsetD8Async", memory_, uint8_t{3}, kBytes, stream_);
  const Tensor image = borrowed.wrap(memory_, AK_U8, {1, 64, 64}, kBytes / 2);
  const Tensor sums = borrowed.wrap(memory_, AK_U16, {1, 64, 64});
  replay(2, [&] { check(user_smooth(borrowed.get(), &image, &sums, nullptr)); });
  std::vector<uint16_t> found = read<uint16_t>();
  found.resize(size_t{64} * 64);
  EXPECT_THAT(found, Each(27));
}

TEST_P(BorrowedCuda, RefusesWhatCannotBeCapturedAndLeavesTheCaptureWhole) {
  const Context borrowed(borrowing(AK_FALLBACK_ALWAYS));
  const Tensor all = borrowed.wrap(memory_, AK_F32, {kCount});
  std::vector<float> values(kCount, 5);
  const Tensor host(values.data(), {kCount});
  fill_with_ones();
  replay(1, [&] {
    EXPECT_REFUSED(add(borrowed, host, host, host), AK_UNSUPPORTED,
                   "host tensors cannot be captured");
    EXPECT_REFUSED(borrowed.copy(all, host), AK_UNSUPPORTED, "cannot be captured");
    EXPECT_REFUSED(borrowed.synchronize(), AK_UNSUPPORTED, "cannot be captured");
    add(borrowed, all, all, all);
  });
  EXPECT_THAT(values, Each(5));
  EXPECT_THAT(read(), Each(2));
}

TEST_P(BorrowedCuda, LeaksNoDeviceMemory) {
  std::vector<float> values(kCount, 0);
  const Tensor host(values.data(), {kCount});
  const auto use = [&](int lifetimes, int calls) {
    for (int life = 0; life < lifetimes; ++life) {
      const Context each(life % 2 == 0 ? borrowing() : options());
      const DeviceTensor device(each, host);
      for (int call = 0; call < calls; ++call) add(each, device, device, device);
      add(each, host, host, host);
    }
  };
  use(10, 100);
  const int64_t before = free_bytes();
  use(1000, 100);
  EXPECT_GE(free_bytes(), before);
}

INSTANTIATE_TEST_SUITE_P(, BorrowedCuda, ::testing::Values(kTargets[6]),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace autokernel::testing
