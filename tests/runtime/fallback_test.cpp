#include "tests/runtime/with_fake_drivers.h"
#include "tests/support/events.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

class Fallback : public WithFakeDrivers, public ::testing::WithParamInterface<ak_backend> {
 protected:
  static FakeDriver& driver() { return fake(GetParam()); }
  static bool is_cuda() { return GetParam() == AK_BACKEND_CUDA; }
  static const char* build_call() { return is_cuda() ? "cuModuleLoadDataEx" : "clBuildProgram"; }
  static const char* launch_call() {
    return is_cuda() ? "cuLaunchKernel" : "clEnqueueNDRangeKernel";
  }
  static const char* wait_call() { return is_cuda() ? "cuStreamSynchronize" : "clFinish"; }
  static const char* allocate_call() { return is_cuda() ? "cuMemAlloc_v2" : "clCreateBuffer"; }
  static Context open(ak_fallback policy = AK_FALLBACK_HOST_TENSORS) {
    return Context(ContextOptions(GetParam(), policy));
  }

  // In the staging block, the output follows the two inputs.
  static float* staged(int operand) {
    return static_cast<float*>(driver().uploads.at(0)) + operand * kCount;
  }

  Report add_in_place(const Context& context) {
    driver().on_launch = [] {
      for (int i = 0; i < kCount; ++i) staged(2)[i] = staged(0)[i] + staged(1)[i];
    };
    return add_ones(context);
  }

  // ones(8, 8) ones(8, 8) + 3 c, where c starts as ones.
  Report accumulate(const Context& context) {
    driver().on_launch = [] {
      for (int i = 0; i < kCount; ++i) staged(2)[i] = 8 + 3 * staged(2)[i];
    };
    values_.assign(kCount, 1);
    const std::vector<float> ones = values_;
    GemmOptions options;
    options.beta = 3;
    return gemm(context, Tensor(ones.data(), {8, 8}), Tensor(ones.data(), {8, 8}),
                Tensor(values_.data(), {8, 8}), options);
  }

  // Runs `job` in a new context once for each driver call that it makes, failing that call.
  void fail_each_call(bool lose_device, ak_fallback policy, Report (Fallback::*job)(const Context&),
                      float right) {
    std::set<std::string> causes;
    for (int number = 0; number == 0 || !driver().failed.empty(); ++number) {
      driver() = FakeDriver();
      driver().fail_at = number;
      driver().lose_device = lose_device;
      values_.assign(kCount, 1);
      Report report;
      const Error error = error_from([&] { report = (this->*job)(open(policy)); });
      SCOPED_TRACE(concat("call ", number, ", ", driver().failed, ": ", error.what(),
                          report.fallback_reason));
      if (error.status() == AK_OK) {
        ASSERT_THAT(values_, Each(right));
        ASSERT_EQ(report.backend, report.fell_back() ? AK_BACKEND_CPU : GetParam());
      } else {
        ASSERT_THAT(values_, Each(1));
      }
      ASSERT_TRUE(policy == AK_FALLBACK_NEVER ? !report.fell_back() : error.status() == AK_OK);
      if (report.fell_back() || error.status() != AK_OK) {
        causes.insert(driver().failed);
        // After a loss, the last call to fail is the one that is named.
        const std::string name =
            lose_device ? " failed with " : driver().failed.substr(0, driver().failed.find("_v2"));
        ASSERT_THAT(concat(error.what(), report.fallback_reason), HasSubstr(name));
      }
      // CUDA frees nothing in a context that cannot be entered.
      if (!lose_device && driver().failed.rfind("cuCtx", 0) != 0) {
        ASSERT_EQ(driver().live_objects, 0);
      }
    }
    EXPECT_THAT(causes, ::testing::IsSupersetOf({allocate_call(), launch_call(), wait_call()}));
  }

  void fail_each_call(bool lose_device, ak_fallback policy) {
    fail_each_call(lose_device, policy, &Fallback::add_in_place, 2);
    fail_each_call(lose_device, policy, &Fallback::accumulate, 11);
  }
};

TEST_P(Fallback, AppliesACallOnceWhicheverDriverCallFails) {
  fail_each_call(false, AK_FALLBACK_HOST_TENSORS);
}

TEST_P(Fallback, AppliesACallOnceWheneverTheDeviceIsLost) {
  fail_each_call(true, AK_FALLBACK_HOST_TENSORS);
}

TEST_P(Fallback, ASequenceNamesTheDriverCallThatFailsAndLeaksNothing) {
  for (const std::string call :
       {"cuStreamBeginCapture_v2", "cuLaunchKernel", "cuStreamEndCapture", "cuGraphInstantiate_v2",
        "cuGraphLaunch", "clEnqueueNDRangeKernel"}) {
    if ((call[1] == 'u') != is_cuda()) continue;
    driver().fail_function = call;
    const auto run = [] {
      const Context context = open(AK_FALLBACK_NEVER);
      const DeviceTensor x(context, AK_F32, {kCount});
      const Arguments sum{{x, x}, {x}};
      const Plan plan(context, ak_add_op(), sum);
      Sequence(context, {{plan.get(), sum.addresses().data(), 3}}).run();
    };
    EXPECT_REFUSED(run(), AK_DEVICE_ERROR, call.substr(0, call.find("_v2")));
    EXPECT_EQ(driver().live_objects, 0) << call;
  }
}

TEST_P(Fallback, WhenForbiddenLeavesTheOutputAndNamesTheCall) {
  fail_each_call(false, AK_FALLBACK_NEVER);
}

TEST_P(Fallback, CoversAMissingDriverOrDevice) {
  ContextOptions absent(GetParam());
  absent.device = "7";
  EXPECT_THAT(add_ones(Context(absent)).fallback_reason, HasSubstr("device matches \"7\""));
  setenv(is_cuda() ? "AUTOKERNEL_CUDA_LIBRARY" : "AUTOKERNEL_OPENCL_LIBRARY", "libm.so.6", 1);
  EXPECT_THAT(add_ones(open()).fallback_reason, HasSubstr("libm.so.6 has no function"));
  setenv(is_cuda() ? "AUTOKERNEL_CUDA_LIBRARY" : "AUTOKERNEL_OPENCL_LIBRARY", "/no/such/driver.so",
         1);
  EXPECT_THAT(add_ones(open()).fallback_reason, HasSubstr("/no/such/driver.so"));
  EXPECT_THAT(values_, Each(2));
  EXPECT_REFUSED(open(AK_FALLBACK_NEVER), AK_UNAVAILABLE, "could be loaded");
}

TEST_P(Fallback, DoesNotRetryAFailedBuild) {
  driver().fail_function = build_call();
  Events events;
  const Context context(events.attached_to(ContextOptions(GetParam())));
  add_ones(context);
  const int attempts = driver().builds;
  EXPECT_GT(attempts, 0);
  EXPECT_THAT(add_ones(context).fallback_reason, HasSubstr("the compiler's log"));
  EXPECT_THAT(values_, Each(2));
  EXPECT_EQ(driver().builds, attempts);
  EXPECT_THAT(events.details(AK_EVENT_FALLBACK),
              ::testing::ElementsAre(HasSubstr("building add."), HasSubstr("building add.")));
}

TEST_P(Fallback, TriesASmallerVariantBeforeTheCpu) {
  std::vector<float> ones(size_t{512} * 512, 1);
  std::vector<float> c(ones.size());
  const auto multiply = [&] {
    return gemm(open(), Tensor(ones.data(), {512, 8}), Tensor(ones.data(), {8, 512}),
                Tensor(c.data(), {512, 512}));
  };
  driver().max_kernel_group_size = 288;
  EXPECT_STREQ(multiply().variant, is_cuda() ? "huge_nn" : "large_nn");
  driver().shared_bytes = 16 << 10;
  EXPECT_STREQ(multiply().variant, "small");
  driver().shared_bytes = 48 << 10;
  driver().max_kernel_group_size = 64;
  EXPECT_STREQ(multiply().variant, "small");
  driver().max_group_size = 32;
  if (!is_cuda()) {
    EXPECT_STREQ(multiply().variant, "items");
    driver().shared_bytes = 16 << 10;
  }
  EXPECT_THAT(multiply().fallback_reason,
              HasSubstr(is_cuda() ? "and the device allows 32" : "and the device has 16384"));
  EXPECT_THAT(c, Each(8));
}

TEST_P(Fallback, DeviceTensorsOnlyEnqueueAndFallBackOnlyOnRequest) {
  std::vector<float> values(kCount, 1);
  const Tensor host(values.data(), {kCount});
  {
    const Context context = open();
    const DeviceTensor x(context, host);
    const int waits = driver().waits;
    add(context, x, x, x);
    EXPECT_EQ(driver().waits, waits);
    EXPECT_EQ(driver().uploads.size(), 1U);
    driver().fail_function = wait_call();
    EXPECT_REFUSED(context.synchronize(), AK_DEVICE_ERROR, wait_call());
    driver().fail_function = launch_call();
    EXPECT_REFUSED(add(context, x, x, x), AK_DEVICE_ERROR, launch_call());
  }
  const Context context = open(AK_FALLBACK_ALWAYS);
  const DeviceTensor x(context, host);
  EXPECT_THAT(add(context, x, x, x).fallback_reason, HasSubstr(launch_call()));
  context.copy(x, host);
  EXPECT_THAT(values, Each(2));
}

TEST_P(Fallback, IsAnErrorWhenTheInputsAreGoneWithTheDevice) {
  const Context context = open(AK_FALLBACK_ALWAYS);
  std::vector<float> values(kCount, 1);
  const Tensor host(values.data(), {kCount});
  const DeviceTensor x(context, host);
  driver().fail_function = launch_call();
  driver().lose_device = true;
  EXPECT_REFUSED(add(context, x, x, host), AK_DEVICE_ERROR, "the CPU could not take over");
  EXPECT_THAT(values, Each(1));
}

TEST_P(Fallback, IsAnErrorOnceTheDeviceHasOverwrittenPartOfAnInput) {
  const Context context = open(AK_FALLBACK_ALWAYS);
  // Three batch axes that cannot merge take two launches.
  const DeviceTensor a(context, AK_F32, {1, 2, 1, 3, 3});
  const DeviceTensor b(context, AK_F32, {2, 1, 2, 3, 3});
  const DeviceTensor c(context, AK_F32, {2, 2, 2, 3, 3});
  driver().on_launch = [] { driver().fail_function = launch_call(); };
  GemmOptions options;
  options.beta = 1;
  EXPECT_REFUSED(gemm(context, a, b, c, options), AK_DEVICE_ERROR,
                 "had begun to overwrite an input");
  driver().fail_function = "";
  EXPECT_TRUE(gemm(context, a, b, c).fell_back());
}

TEST_P(Fallback, WorksWithPackedWeightsWhereverTheyLanded) {
  const std::vector<float> ones(kCount, 1);
  const Tensor square(ones.data(), {8, 8});
  for (const char* failing : {launch_call(), allocate_call()}) {
    driver().fail_function = failing;
    const Context context = open();
    const PackedWeights packed(context, ak_gemm_op(), square);
    std::vector<float> c(kCount);
    EXPECT_TRUE(gemm(context, square, packed.tensor(), Tensor(c.data(), {8, 8})).fell_back());
    EXPECT_THAT(c, Each(8));
  }
}

INSTANTIATE_TEST_SUITE_P(, Fallback, ::testing::Values(AK_BACKEND_CUDA, AK_BACKEND_OPENCL),
                         [](const auto& info) { return ak_backend_name(info.param); });

using DeviceChoice = WithFakeDrivers;

TEST_F(DeviceChoice, PrefersCudaThenAGpuOnAnyPlatformThenOurOwnCpuKernels) {
  EXPECT_EQ(Context().device().backend, AK_BACKEND_CUDA);
  fake(AK_BACKEND_CUDA).fail_function = "cuInit";
  for (const ak_backend backend : {AK_BACKEND_AUTO, AK_BACKEND_OPENCL}) {
    const ak_device_info device = Context(ContextOptions(backend)).device();
    EXPECT_EQ(device.backend, AK_BACKEND_OPENCL);
    EXPECT_EQ(device.index, 1);
  }
  fake(AK_BACKEND_OPENCL).fail_function = "clGetPlatformIDs";
  const Report report = add_ones(Context());
  EXPECT_EQ(report.backend, AK_BACKEND_CPU);
  EXPECT_FALSE(report.fell_back());
}

TEST_F(DeviceChoice, TakesAnIndexOrPartOfAName) {
  for (const char* wanted : {"0", "fake cpu", "PORTABLE"}) {
    ContextOptions options(AK_BACKEND_OPENCL, AK_FALLBACK_NEVER);
    options.device = wanted;
    EXPECT_STREQ(Context(options).device().name, "Fake CPU");
  }
}

TEST_F(DeviceChoice, ListsWhyABackEndIsUnavailable) {
  fake(AK_BACKEND_CUDA).fail_function = "cuInit";
  const std::vector<ak_device_info> found = devices();
  ASSERT_EQ(found.size(), 5U);
  EXPECT_EQ(found[1].backend, AK_BACKEND_CUDA);
  EXPECT_THAT(found[1].unavailable_reason, HasSubstr("cuInit failed with CUDA_ERROR_UNKNOWN"));
  EXPECT_STREQ(found[4].platform, "Vendor");
}

TEST_F(DeviceChoice, CudaSplitsAGridThatIsTooHigh) {
  const Context context{ContextOptions(AK_BACKEND_CUDA, AK_FALLBACK_NEVER)};
  const DeviceTensor input(context, AK_U8, {70000, 2, 4, 1});
  const DeviceTensor output(context, AK_U8, {70000, 2, 4, 1});
  sharpen(context, input, output);
  EXPECT_EQ(fake(AK_BACKEND_CUDA).launches, 2);
}

}  // namespace
}  // namespace autokernel::testing
