// What is particular to the Metal back end. The ops' own suites run on the stand-in too.
#include <thread>

#include "autokernel/op.hpp"
#include "tests/metal/with_stand_in.h"
#include "tests/support/temporary_directory.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using MetalBackEnd = WithStandIn;

TEST_F(MetalBackEnd, IsTheDefaultAndPrefersTheFasterGpu) {
  setenv("AUTOKERNEL_CUDA_LIBRARY", "/no/such/driver", 1);
  metal().devices = 2;
  const Context context;
  EXPECT_EQ(add_ones(context).backend, AK_BACKEND_METAL);
  EXPECT_STREQ(context.device().name, "Stand-in 1");
  EXPECT_THAT(context.device().driver_version, HasSubstr("Version"));
  EXPECT_EQ(context.device().max_group_size, 1024);
  EXPECT_EQ(context.device().shared_memory_bytes, 32768U);
}

TEST_F(MetalBackEnd, TakesTheDefaultDeviceWhereThereIsNoList) {
  use(METAL_STAND_IN_FOR_IOS);
  EXPECT_EQ(add_ones(Context(only_metal())).backend, AK_BACKEND_METAL);
  metal().devices = 0;
  EXPECT_REFUSED(Context{only_metal()}, AK_UNAVAILABLE, "no usable metal device");
}

TEST_F(MetalBackEnd, LeavesAnOldSystemToTheCpu) {
  metal().is_old = true;
  ContextOptions options(AK_BACKEND_METAL);
  options.device = "0";
  EXPECT_THAT(add_ones(Context(options)).fallback_reason, HasSubstr("macOS 10.15"));
}

TEST_F(MetalBackEnd, MakesEachPipelineStateOnce) {
  Events events;
  const Context context(events.attached_to(only_metal()));
  for (int round = 0; round < 3; ++round) add_ones(context);
  add_ones(context.on_queue(context.handles().queue));
  EXPECT_EQ(metal().compilations, 1);
  EXPECT_EQ(metal().pipelines, 1);
  EXPECT_THAT(events.details(AK_EVENT_BUILD), ElementsAre("compiled"));
  EXPECT_EQ(events.count(AK_EVENT_LAUNCH), 4U);
}

TEST_F(MetalBackEnd, FallsBackWithAReasonWhicheverCallFails) {
  for (const auto& [selector, reason] :
       {std::pair{"newCommandQueue", "no command queue"},
        {"newBufferWithLength:options:", "no memory left"},
        {"newLibraryWithSource:options:error:", "building add.f32"},
        {"newFunctionWithName:", "finds no function"},
        {"newComputePipelineStateWithFunction:error:", "pipeline state for add.f32"},
        {"commandBuffer", "no command buffer"},
        {"computeCommandEncoder", "no command encoder"},
        {"blitCommandEncoder", "no command encoder"}}) {
    SCOPED_TRACE(selector);
    metal().unified_memory = false;
    metal().failing = selector;
    const Report report = add_ones(Context(ContextOptions(AK_BACKEND_METAL)));
    EXPECT_EQ(report.backend, AK_BACKEND_CPU);
    EXPECT_THAT(report.fallback_reason, HasSubstr(reason));
    EXPECT_THAT(error_from([] { add_ones(Context(only_metal())); }).what(), HasSubstr(reason));
  }
}

TEST_F(MetalBackEnd, GivesTheCompilersMessage) {
  metal().pattern = "tid_in_tgroup\\.x";
  metal().replacement = "no_such_name";
  EXPECT_REFUSED(add_ones(Context(only_metal())), AK_DEVICE_ERROR, "no_such_name");
}

TEST_F(MetalBackEnd, ReportsALateFaultToEveryoneWhoWaits) {
  const Context context{ContextOptions(AK_BACKEND_METAL)};
  std::vector<float> values(8, 1);
  const Tensor host(values.data(), {8});
  const DeviceTensor device(context, host);
  add(context, device, device, device);
  metal().dispatches_fail = true;
  EXPECT_THAT(add_ones(context).fallback_reason, HasSubstr("GPU Timeout"));
  metal().dispatches_fail = false;
  EXPECT_REFUSED(context.synchronize(), AK_DEVICE_ERROR, "add.f32.rows.metal failed on the GPU");
  EXPECT_REFUSED(context.copy(device, host), AK_DEVICE_ERROR, "GPU Timeout");
  EXPECT_THAT(values, Each(1));
  EXPECT_EQ(add_ones(context.on_queue(context.handles().queue)).backend, AK_BACKEND_METAL);
}

TEST_F(MetalBackEnd, UsesTheGpuAgainWhenTheAppIsBackFromTheBackground) {
  const Context context{ContextOptions(AK_BACKEND_METAL)};
  std::vector<float> values(8, 1);
  const Tensor host(values.data(), {8});
  const DeviceTensor device(context, host);
  metal().is_in_background = true;
  EXPECT_THAT(add_ones(context).fallback_reason, HasSubstr("from background"));
  add(context, device, device, device);
  metal().is_in_background = false;
  EXPECT_REFUSED(context.synchronize(), AK_DEVICE_ERROR, "from background");
  EXPECT_EQ(add_ones(context).backend, AK_BACKEND_METAL);
  add(context, device, device, device);
  context.copy(device, host);
  EXPECT_THAT(values, Each(2));
}

TEST_F(MetalBackEnd, TakesASmallerVariantOrTheCpuWhenAPipelineAllowsFewThreads) {
  const auto multiply = [] {
    const std::vector<float> ones(size_t{256} * 256, 1);
    std::vector<float> product(ones.size());
    const Tensor square(ones.data(), {256, 256});
    const Report report = gemm(Context(ContextOptions(AK_BACKEND_METAL)), square, square,
                               Tensor(product.data(), {256, 256}));
    EXPECT_THAT(product, Each(256));
    return report;
  };
  metal().pipeline_threads = 64;
  EXPECT_STREQ(multiply().kernel, "gemm.f32.small.metal");
  metal().pipeline_threads = 16;
  EXPECT_THAT(multiply().fallback_reason, HasSubstr("the device allows 16"));
}

TEST_F(MetalBackEnd, CopiesAnyBytesOfADiscreteGpusMemory) {
  metal().unified_memory = false;
  const Context context(only_metal());
  std::vector<uint8_t> expected(23, 7);
  const DeviceTensor whole(context, Tensor(expected.data(), {23}));
  Random random(1);
  for (int round = 0; round < 100; ++round) {
    const int64_t first = random.between(0, 22), count = random.between(1, 23 - first);
    for (int64_t i = first; i < first + count; ++i) expected[i] = random.between(0, 255);
    const Tensor part = context.wrap(whole.data, AK_U8, {count}, first);
    context.copy(Tensor(&expected[first], {count}), part);
    std::vector<uint8_t> seen(23);
    context.copy(whole, Tensor(seen.data(), {23}));
    ASSERT_EQ(seen, expected);
    std::fill_n(&seen[first], count, 0);
    context.copy(part, Tensor(&seen[first], {count}));
    ASSERT_EQ(seen, expected);
  }
}

TEST_F(MetalBackEnd, ServesSeveralThreadsAtOnce) {
  const Context context(only_metal());
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int round = 0; round < 50; ++round)
        EXPECT_EQ(add_ones(context).backend, AK_BACKEND_METAL);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(metal().compilations, 1);
}

// The build's metal/ folder, compiled by its own script with a stand-in for Apple's tools.
class Metallib : public WithStandIn {
 protected:
  Metallib() { std::filesystem::copy(METAL_FOLDER, folder_.path()); }

  int run_script(const std::string& sdk) const {
    const std::string command =
        concat("PATH='", XCRUN_FOLDER, "':\"$PATH\" '", folder_ / "build-metallib.sh", "' ", sdk,
               " 2>'", folder_ / "log", "'");
    return std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  }

  std::vector<std::string> builds_with(const char* metallib) const {
    Events events;
    ContextOptions options = events.attached_to(only_metal());
    options.metallib = metallib;
    add_ones(Context(options));
    return events.details(AK_EVENT_BUILD);
  }

  const TemporaryDirectory folder_;
  const std::string path_ = folder_ / "autokernel.metallib";
};

TEST_F(Metallib, HoldsEveryBuiltInKernelAndSparesTheCompiler) {
  ASSERT_EQ(run_script("macosx"), 0) << read_file(folder_ / "log");
  const std::string whole = read_file(path_);
  const Registry registry = Registry::with_builtins();
  for (const ak_op* op : registry.ops()) {
    for (int i = 0; i < op->kernels->count; ++i) {
      const ak_kernel& kernel = *op->kernels->kernels[i];
      if (kernel.backend != AK_BACKEND_METAL) continue;
      EXPECT_NE(whole.find(unpacked(kernel.source)), std::string::npos) << kernel.name;
    }
  }
  EXPECT_THAT(builds_with(path_.c_str()), ElementsAre("cached"));
  setenv("AUTOKERNEL_METALLIB", path_.c_str(), 1);
  EXPECT_THAT(builds_with(nullptr), ElementsAre("cached"));
  EXPECT_EQ(metal().compilations, 0);
  EXPECT_THAT(builds_with(""), ElementsAre("compiled"));
  unsetenv("AUTOKERNEL_METALLIB");
}

TEST_F(Metallib, FromAnotherBuildIsPassedOver) {
  std::filesystem::remove(folder_ / "ak_add_f32_rows_metal.metal");
  ASSERT_EQ(run_script("macosx"), 0);
  EXPECT_THAT(builds_with(path_.c_str()), ElementsAre("compiled"));
}

TEST_F(Metallib, ThatCannotBeLoadedIsNamed) {
  EXPECT_REFUSED(builds_with(path_.c_str()), AK_UNAVAILABLE, path_ + ": library not found");
  write_file(path_, "not a library");
  EXPECT_REFUSED(builds_with(path_.c_str()), AK_UNAVAILABLE, "Invalid library file");
}

TEST_F(Metallib, StaysAsItWasWithoutApplesCompiler) {
  write_file(path_, "old");
  EXPECT_NE(run_script("iphoneos"), 0);
  EXPECT_THAT(read_file(folder_ / "log"), HasSubstr("Metal compiler for iphoneos is missing"));
  EXPECT_EQ(read_file(path_), "old");
}

}  // namespace
}  // namespace autokernel::testing
