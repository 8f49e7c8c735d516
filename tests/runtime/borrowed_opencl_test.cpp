// A host program that owns its OpenCL context, queue and buffers.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <numeric>

#include "tests/support/events.h"
#include "tests/support/on_target.h"

// The tests link no driver, so that they start on any machine.
#define CL(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

namespace autokernel::testing {
namespace {

using ::testing::Each;

class BorrowedOpenCl : public OnTarget {
 protected:
  static constexpr int64_t kCount = 1 << 16;

  void SetUp() override {
    OnTarget::SetUp();
    if (IsSkipped() || HasFailure()) return;
    CL(clGetCommandQueueInfo)(static_cast<cl_command_queue>(context().handles().queue),
                              CL_QUEUE_DEVICE, sizeof(cl_device_id), static_cast<void*>(&device_),
                              nullptr);
    own_ = CL(clCreateContext)(nullptr, 1, &device_, nullptr, nullptr, nullptr);
    queue_ =
        CL(clCreateCommandQueue)(own_, device_, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
    buffer_ = CL(clCreateBuffer)(own_, CL_MEM_READ_WRITE, kCount * sizeof(float), nullptr, nullptr);
    ASSERT_NE(queue_, nullptr);
  }

  void TearDown() override {
    if (own_ == nullptr) return;
    EXPECT_EQ(CL(clReleaseMemObject)(buffer_), CL_SUCCESS);
    EXPECT_EQ(CL(clReleaseCommandQueue)(queue_), CL_SUCCESS);
    EXPECT_EQ(CL(clReleaseContext)(own_), CL_SUCCESS);
  }

  ContextOptions borrowing() {
    handles_ = {sizeof handles_, own_, queue_};
    ContextOptions result(AK_BACKEND_OPENCL, AK_FALLBACK_NEVER);
    result.borrow = &handles_;
    return result;
  }

  void write(const std::vector<float>& values, cl_event after = nullptr) const {
    ASSERT_EQ(CL(clEnqueueWriteBuffer)(queue_, buffer_, after == nullptr, 0, kCount * sizeof(float),
                                       values.data(), after != nullptr,
                                       after != nullptr ? &after : nullptr, nullptr),
              CL_SUCCESS);
  }

  // With no barrier or event of the caller's.
  std::vector<float> read() const {
    std::vector<float> values(kCount);
    EXPECT_EQ(CL(clEnqueueReadBuffer)(queue_, buffer_, CL_TRUE, 0, kCount * sizeof(float),
                                      values.data(), 0, nullptr, nullptr),
              CL_SUCCESS);
    return values;
  }

  cl_uint references() const {
    cl_uint count = 0;
    CL(clGetContextInfo)(own_, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, nullptr);
    return count;
  }

  cl_device_id device_ = nullptr;
  cl_context own_ = nullptr;
  cl_command_queue queue_ = nullptr;
  cl_mem buffer_ = nullptr;
  ak_handles handles_{};
};

TEST_P(BorrowedOpenCl, OrdersWorkOnAnOutOfOrderQueueAndDoesNotWait) {
  const Context borrowed(borrowing());
  EXPECT_STREQ(borrowed.device().name, context().device().name);
  const Tensor all = borrowed.wrap(buffer_, AK_F32, {kCount});
  write(std::vector<float>(kCount, 0));
  // Nothing can finish until the gate opens, so a hidden wait would hang.
  cl_event gate = CL(clCreateUserEvent)(own_, nullptr);
  const std::vector<float> ones(kCount, 1);
  write(ones, gate);
  for (int round = 0; round < 10; ++round) {
    EXPECT_EQ(add(borrowed, all, all, all).backend, AK_BACKEND_OPENCL);
  }
  CL(clSetUserEventStatus)(gate, CL_COMPLETE);
  EXPECT_THAT(read(), Each(1024));
  CL(clReleaseEvent)(gate);
}

TEST_P(BorrowedOpenCl, WrapsABufferAtAnyOffsetWithNoCopy) {
  Events events;
  const Context borrowed(events.attached_to(borrowing()));
  std::vector<float> expected(kCount);
  std::iota(expected.begin(), expected.end(), 0);
  write(expected);
  for (const int first : {0, 1, 2, 3, 4, 33, 1027}) {
    const Tensor part = borrowed.wrap(buffer_, AK_F32, {99}, first * sizeof(float));
    add(borrowed, part, part, part);
    for (int i = 0; i < 99; ++i) expected[first + i] *= 2;
  }
  EXPECT_EQ(read(), expected);
  EXPECT_EQ(events.count(AK_EVENT_LAUNCH) + events.count(AK_EVENT_BUILD), events.all.size());
}

TEST_P(BorrowedOpenCl, SharesItsKernelsWithAnotherQueue) {
  Events events;
  const Context first(events.attached_to(borrowing()));
  cl_command_queue other = CL(clCreateCommandQueue)(own_, device_, 0, nullptr);
  const Context second = first.on_queue(other);
  EXPECT_EQ(second.handles().queue, other);
  CL(clReleaseCommandQueue)(other);
  write(std::vector<float>(kCount, 1));
  const Tensor all = first.wrap(buffer_, AK_F32, {kCount});
  for (const Context* each : {&first, &second}) add(*each, all, all, all);
  EXPECT_THAT(read(), Each(4));
  EXPECT_EQ(events.count(AK_EVENT_BUILD), 1U);
}

TEST_P(BorrowedOpenCl, RefusesHandlesThatDoNotBelongTogether) {
  EXPECT_REFUSED(context().on_queue(queue_), AK_INVALID_ARGUMENT, "another OpenCL context");
  const ContextOptions options = borrowing();
  handles_.context = context().handles().context;
  EXPECT_REFUSED(Context{options}, AK_INVALID_ARGUMENT, "another OpenCL context");
  handles_.queue = nullptr;
  EXPECT_REFUSED(Context{options}, AK_INVALID_ARGUMENT, "queue is null");
}

TEST_P(BorrowedOpenCl, LeavesTheHandlesAsTheyWere) {
  write(std::vector<float>(kCount, 1));
  const cl_uint before = references();
  for (int round = 0; round < 5; ++round) {
    const Context borrowed(borrowing());
    EXPECT_GT(references(), before);
    const Tensor all = borrowed.wrap(buffer_, AK_F32, {kCount});
    add(borrowed, all, all, all);
  }
  EXPECT_THAT(read(), Each(32));
  // A driver's own threads drop their references a moment after the work ends.
  for (int wait = 0; wait < 500 && references() != before; ++wait) usleep(10000);
  EXPECT_EQ(references(), before);
}

INSTANTIATE_TEST_SUITE_P(, BorrowedOpenCl, ::testing::Values(kTargets[4], kTargets[5]),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace autokernel::testing
