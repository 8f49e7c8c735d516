#include <dlfcn.h>

#include <thread>

#include "tests/support/emulation.h"
#include "tests/support/events.h"
#include "tests/support/references.h"

namespace autokernel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Registry, StartsEmptyAndCallsOpsByName) {
  const Registry registry;
  EXPECT_REFUSED(registry.find("add"), AK_INVALID_ARGUMENT, "the registry has none");
  registry.add(ak_add_op());
  registry.add(ak_add_op());
  EXPECT_THAT(registry.ops(), ElementsAre(ak_add_op()));
  std::array<int32_t, 2> values{3, INT32_MAX};
  const Tensor tensor(values.data(), {2});
  call(Context(), registry.find("add"), {{tensor, tensor}, {tensor}});
  EXPECT_THAT(values, ElementsAre(6, -2));
}

TEST(Registry, RefusesASecondOpOfOneNameAndAnUnknownVersion) {
  const Registry registry = Registry::with_builtins();
  ak_op other = *ak_add_op();
  EXPECT_REFUSED(registry.add(&other), AK_INVALID_ARGUMENT, "another op of this name");
  other.version = AK_OP_VERSION + 1;
  EXPECT_REFUSED(registry.add(&other), AK_UNSUPPORTED, concat("has version ", other.version));
}

TEST(Registry, HoldsMetalSourceForEveryOpAndTypeButLayersOfByteImages) {
  if (kEmulated) GTEST_SKIP() << "cross builds for Linux leave Metal out";
  for (const ak_op* op : Registry::with_builtins().ops()) {
    std::array<std::set<std::string>, AK_BACKEND_METAL + 1> types;
    for (int i = 0; i < op->kernels->count; ++i) {
      const ak_kernel& kernel = *op->kernels->kernels[i];
      types[kernel.backend].insert(kernel.types);
      if (kernel.backend != AK_BACKEND_METAL) continue;
      EXPECT_THAT(unpacked(kernel.source), HasSubstr("kernel void")) << kernel.name;
      EXPECT_THAT(unpacked(kernel.source), ::testing::Not(HasSubstr("mem_none"))) << kernel.name;
    }
    const std::string name = op->name;
    if (name == "quantized_conv" || name == "quantized_binary") types[AK_BACKEND_CPU].clear();
    if (name == "pool" || name == "resample") types[AK_BACKEND_CPU].erase("u8");
    // Those are a CPU's packed weights.
    if (name == "conv")
      types[AK_BACKEND_CPU].erase("f32_f16"), types[AK_BACKEND_CPU].erase("f32_bf16");
    EXPECT_THAT(types[AK_BACKEND_METAL], ::testing::IsSupersetOf(types[AK_BACKEND_CPU])) << name;
    EXPECT_EQ(types[AK_BACKEND_METAL], types[AK_BACKEND_OPENCL]) << name;
  }
}

// What lies past an earlier release's struct is not the caller's, and may hold anything.
TEST(Structs, TakeTheDefaultsPastASmallerSize) {
  const auto cut_to = [](auto& fields, size_t size) {
    fields.struct_size = static_cast<uint32_t>(size);
    std::memset(reinterpret_cast<char*>(&fields) + size, 0x7f, sizeof fields - size);
  };
  ContextOptions on_the_cpu(AK_BACKEND_CPU);
  cut_to(on_the_cpu, offsetof(ak_context_options, thread_pool));
  GemmOptions doubling;
  doubling.alpha = 2;
  cut_to(doubling, offsetof(ak_gemm_options, allow_tf32));
  const float three = 3;
  float result = 0;
  gemm(Context(on_the_cpu), Tensor(&three, {1, 1}), Tensor(&three, {1, 1}), Tensor(&result, {1, 1}),
       doubling);
  EXPECT_EQ(result, 18);
}

TEST(Tensors, ConvertToAndFromDlpack) {
  std::array<float, 6> values{};
  std::array<int64_t, 2> shape{2, 3};
  const DLTensor dense{values.data(), {kDLCPU, 0}, 2, AK_F32, shape.data(), nullptr, 4};
  Tensor tensor;
  check(ak_tensor_from_dlpack(&dense, &tensor));
  tensor = tensor.transposed(0, 1);
  DLTensor back{};
  check(ak_tensor_to_dlpack(&tensor, &back));
  EXPECT_EQ(back.data, values.data());
  EXPECT_EQ(back.byte_offset, 4U);
  EXPECT_THAT(Shape(back.shape, back.shape + back.ndim), ElementsAre(3, 2));
  EXPECT_THAT(Shape(back.strides, back.strides + back.ndim), ElementsAre(1, 3));
}

TEST(Tensors, HalvesConvertAsTheCompilersDo) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const auto value = static_cast<double>(Half{static_cast<uint16_t>(bits)});
    const double next =
        bits == 0x7bff ? 65536 : static_cast<double>(Half{static_cast<uint16_t>(bits + 1)});
    for (const double between : {value, (value + next) / 2, -(value + 3 * next) / 4}) {
      ASSERT_EQ(static_cast<double>(Half::from(between)), rounded_to_half(between));
    }
  }
}

TEST(Overlap, IsRefusedExactlyWhenTwoViewsShareAnElement) {
  Random random(9);
  const Context context{ContextOptions(AK_BACKEND_CPU)};
  std::vector<float> memory(size_t{12} * 12 * 4);
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 3000; ++round) {
    const Shape shape{random.between(1, 4), random.between(1, 4), random.between(1, 2)};
    const auto view = [&] {
      Tensor tensor(memory.data(), {12, 12, 4});
      if (random.one_in(2)) tensor = tensor.transposed(0, 1);
      for (int axis = 0; axis < 3; ++axis) {
        const int64_t step = random.between(1, 3);
        const int64_t length = (shape[axis] - 1) * step;
        const int64_t start = random.between(0, tensor.shape[axis] - 1 - length);
        tensor = random.one_in(4) ? tensor.sliced(axis, start + length, shape[axis], -step)
                                  : tensor.sliced(axis, start, shape[axis], step);
      }
      return tensor;
    };
    const std::array<Tensor, 2> views{view(), view()};
    std::set<const char*> elements;
    for (const Tensor& tensor : views) {
      for_each_index(tensor, [&](const Index& at) {
        elements.insert(element_address(tensor, offset_of(tensor, at)));
      });
    }
    const bool shared = static_cast<int64_t>(elements.size()) < 2 * element_count(views[0]);
    ASSERT_EQ(ak_sharpen(context.get(), views.data(), &views[1], AK_AXES_HWC, nullptr) != AK_OK,
              shared);
    ++outcomes[shared ? 1 : 0];
  }
  EXPECT_THAT(outcomes, ::testing::Each(::testing::Gt(100)));
}

TEST(Scratch, FromTheCallerIsAllThatARunUses) {
  Events events;
  const Context context(events.attached_to(ContextOptions(AK_BACKEND_CPU)));
  Random random(10);
  for (const int64_t depth : {40, 600}) {
    const Product product = plain_product(AK_F32, 67, 301, depth, random);
    const Arguments arguments{{product.a.view, product.b.view}, {product.c.view}};
    const Plan plan(context, ak_gemm_op(), arguments);
    ASSERT_GT(plan.scratch_bytes(), 0U);
    const GuardedBytes scratch(plan.scratch_bytes() + 1, true);
    plan.run(arguments.addresses(), scratch.data() + 1);
    EXPECT_NEAR(product.c.at({66, 300}), product({66, 300}).value, 1e-4);
  }
  EXPECT_EQ(events.count(AK_EVENT_ALLOCATE), 0U);
}

TEST(KernelSource, UnpacksToItsStatedLength) {
  for (const ak_op* op : Registry::with_builtins().ops()) {
    for (const ak_kernel* kernel : kernels_of(*op)) {
      const std::string source = unpacked(kernel->source);
      EXPECT_EQ(std::strlen(source.c_str()), kernel->source.length) << kernel->name;
      EXPECT_EQ(source.empty(), kernel->backend == AK_BACKEND_CPU) << kernel->name;
    }
  }
}

TEST(Errors, AreKeptPerThread) {
  ASSERT_NE(ak_synchronize(nullptr), AK_OK);
  std::thread([] { ASSERT_NE(ak_registry_create(nullptr), AK_OK); }).join();
  EXPECT_STREQ(ak_last_error(), "context is null");
}

TEST(SelfCheck, CatchesOneWrongElementAndAKernelThatNoSampleReaches) {
  const Context context{ContextOptions(AK_BACKEND_CPU)};
  ak_op faulty = *ak_add_op();
  faulty.reference = [](const ak_op_call* call, int32_t index, double* values, double* bounds) {
    const ak_status status = ak_add_op()->reference(call, index, values, bounds);
    values[element_count(*call->outputs[0]) - 1] += 1;
    return status;
  };
  EXPECT_REFUSED(check(ak_verify(context.get(), &faulty, nullptr, nullptr)), AK_CHECK_FAILED,
                 "; expected");
  faulty.samples = [](ak_sample_sink*) { return AK_OK; };
  EXPECT_REFUSED(check(ak_verify(context.get(), &faulty, nullptr, nullptr)), AK_CHECK_FAILED,
                 "no sample reaches it");
}

TEST(SelfCheck, ComparesOneCallWithItsReference) {
  std::array<float, 2> x{1, 2};
  std::array<float, 2> z{2, 4};
  const Arguments arguments{{Tensor(x.data(), {2}), Tensor(x.data(), {2})},
                            {Tensor(z.data(), {2})}};
  const auto check_sum = [&] {
    check(arguments.with_c_arguments(
        [](auto* call) { return ak_check(ak_add_op(), call, nullptr); }));
  };
  EXPECT_NO_THROW(check_sum());
  z[1] = 5;
  EXPECT_REFUSED(check_sum(), AK_CHECK_FAILED, "is 5 at (1); expected 4");
}

TEST(Planning, StopsAnOpThatPointsAKernelOutsideItsTensor) {
  ak_op faulty = *ak_add_op();
  faulty.plan = [](const ak_op_call* call, ak_planner* raw) {
    return capture(call->message, [&] {
      const auto view = [](int32_t operand) { return View(operand).dimension(5, 1); };
      Planner(*raw).launch({"rows"}, {"f32", {view(0), view(1), view(2)}, {}});
    });
  };
  std::array<float, 4> values{};
  const Tensor tensor(values.data(), {4});
  EXPECT_REFUSED(
      call(Context(ContextOptions(AK_BACKEND_CPU)), &faulty, {{tensor, tensor}, {tensor}}),
      AK_INTERNAL_ERROR, "a view that does not fit x");
}

TEST(Unloading, APluginWithALiveContextNeitherCrashesNorHangs) {
#ifndef PLUGIN_PATH
  GTEST_SKIP() << "a static program cannot load a library";
#else
  GTEST_FLAG_SET(death_test_style, kDeathTestStyle);
  const auto use_and_unload = [] {
    for (const ak_backend backend : {AK_BACKEND_CPU, AK_BACKEND_OPENCL, AK_BACKEND_CUDA}) {
      void* plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
      if (plugin == nullptr) std::_Exit(1);
      if (reinterpret_cast<int (*)(ak_backend)>(dlsym(plugin, "add_and_keep_context"))(backend) !=
          0) {
        std::_Exit(2);
      }
      dlclose(plugin);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    std::exit(7);
  };
  EXPECT_EXIT(use_and_unload(), ::testing::ExitedWithCode(7), "");
#endif
}

}  // namespace
}  // namespace autokernel::testing
