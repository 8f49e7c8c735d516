// What a host program relies on, as the fake drivers see it.
#include <malloc.h>

#include "tests/runtime/with_fake_drivers.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;

class Hosting : public WithFakeDrivers, public ::testing::WithParamInterface<ak_backend> {
 protected:
  // A context, and calls of each kind.
  void use(int lifetimes, int calls) {
    values_.assign(kCount, 0);
    const Tensor host(values_.data(), {8, 8});
    for (int life = 0; life < lifetimes; ++life) {
      const Context owner(ContextOptions(GetParam(), AK_FALLBACK_NEVER));
      const Context context = GetParam() != AK_BACKEND_CPU && life % 2 == 1
                                  ? Context::borrowing(GetParam(), owner.handles().queue)
                                  : owner;
      const DeviceTensor device(context, host);
      const DeviceTensor result(context, host);
      const PackedWeights packed(context, ak_gemm_op(), host);
      for (int call = 0; call < calls; call += 4) {
        add(context, host, host, host);
        add(context, device, device, device);
        gemm(context, device, packed.tensor(), result);
        ASSERT_NE(ak_add(context.get(), &host, nullptr, &host, nullptr), AK_OK);
      }
      for (const ak_backend backend : {AK_BACKEND_CUDA, AK_BACKEND_OPENCL}) {
        if (life == lifetimes - 1) fake(backend).uploads = std::vector<void*>();
      }
    }
  }
};

// Under AddressSanitizer, mallinfo2() sees nothing and LeakSanitizer takes its place.
TEST_P(Hosting, LeaksNothingOverManyCallsAndContexts) {
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  use(20, 8);
  const size_t before = in_use();
  use(1, 100000);
  use(1000, 4);
  // malloc's caches count as in use, and vary by a few blocks. The smallest leak is 32 bytes a
  // time.
  EXPECT_LT(in_use(), before + 16000);
  EXPECT_EQ(fake(AK_BACKEND_CUDA).live_objects + fake(AK_BACKEND_OPENCL).live_objects, 0);
}

INSTANTIATE_TEST_SUITE_P(, Hosting,
                         ::testing::Values(AK_BACKEND_CPU, AK_BACKEND_CUDA, AK_BACKEND_OPENCL),
                         [](const auto& info) { return ak_backend_name(info.param); });

using Borrowing = WithFakeDrivers;

TEST_F(Borrowing, LaunchesOnTheCallersStreamAndOwnsNothingButKernels) {
  FakeDriver& driver = fake(AK_BACKEND_CUDA);
  int stream = 0;
  {
    const Context context = Context::borrowing(AK_BACKEND_CUDA, &stream);
    EXPECT_EQ(driver.live_objects, 0);
    const Tensor tensor = context.wrap(&stream, AK_F32, {1});
    add(context, tensor, tensor, tensor);
    EXPECT_EQ(driver.last_queue, &stream);
    add(context.on_queue(nullptr), tensor, tensor, tensor);
    EXPECT_EQ(driver.last_queue, nullptr);
    EXPECT_EQ(driver.builds, 1);
    EXPECT_EQ(driver.waits + driver.uploads.size(), 0U);
  }
  EXPECT_EQ(driver.live_objects, 0);
}

TEST_F(Borrowing, NeverBecomesACpuContext) {
  setenv("AUTOKERNEL_CUDA_LIBRARY", "/no/such/driver.so", 1);
  EXPECT_REFUSED(Context::borrowing(AK_BACKEND_CUDA, nullptr), AK_UNAVAILABLE, "could be loaded");
}

TEST_F(Borrowing, PutsBarriersOnlyOnAnOutOfOrderQueue) {
  FakeDriver& driver = fake(AK_BACKEND_OPENCL);
  const Context owner{ContextOptions(AK_BACKEND_OPENCL)};
  const DeviceTensor tensor(owner, AK_F32, {kCount});
  for (const bool out_of_order : {false, true}) {
    driver.out_of_order = out_of_order;
    driver.on_launch = [&] { EXPECT_EQ(driver.barriers, out_of_order ? 1 : 0); };
    add(Context::borrowing(AK_BACKEND_OPENCL, owner.handles().queue), tensor, tensor, tensor);
    EXPECT_EQ(driver.barriers, out_of_order ? 2 : 0);
  }
  EXPECT_EQ(driver.waits, 0);
}

TEST_F(Borrowing, NeverFallsBackDuringGraphCapture) {
  FakeDriver& driver = fake(AK_BACKEND_CUDA);
  const Context context(ContextOptions(AK_BACKEND_CUDA, AK_FALLBACK_ALWAYS));
  values_.assign(kCount, 1);
  const Tensor host(values_.data(), {kCount});
  const DeviceTensor device(context, host);
  driver.max_kernel_group_size = 1;
  const Arguments arguments{{host, host}, {host}};
  const Plan fallen_back(context, ak_add_op(), arguments);
  driver.capturing = true;
  driver.waits = 0;
  EXPECT_REFUSED(fallen_back.run(arguments.addresses()), AK_UNSUPPORTED, "during graph capture");
  EXPECT_REFUSED(add(context, device, device, device), AK_UNSUPPORTED, "needs work-groups");
  EXPECT_THAT(values_, Each(1));
  EXPECT_EQ(driver.waits, 0);
  driver.capturing = false;
  EXPECT_TRUE(add(context, device, device, device).fell_back());
}

using Logging = WithFakeDrivers;

TEST_F(Logging, PrintsOnlyWhenAskedAndAddsNoWait) {
  ContextOptions options(AK_BACKEND_CUDA);
  const auto printed = [&] {
    ::testing::internal::CaptureStderr();
    const Context context(options);
    const Tensor tensor = context.wrap(this, AK_F32, {1});
    add(context, tensor, tensor, tensor);
    EXPECT_EQ(std::exchange(fake(AK_BACKEND_CUDA).waits, -1), 0);  // Closing the context adds one.
    return ::testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(printed(), "");
  options.log = 1;
  const std::string lines = printed();
  EXPECT_THAT(lines, ::testing::HasSubstr("autokernel: cuda launch add.f32.strided.cuda\n"));
  options.log = 0;
  setenv("AUTOKERNEL_LOG", "1", 1);
  EXPECT_EQ(printed(), lines);
  unsetenv("AUTOKERNEL_LOG");
}

}  // namespace
}  // namespace autokernel::testing
