// The OpenCL kernels on a simulated device with a small phone's limits. It reports races and bad
// accesses, and is slow, so each case is a few work-groups with ragged edges.
#include "tests/support/references.h"
#include "tests/support/temporary_directory.h"
#include "user_mix.h"
#include "user_smooth.h"

namespace autokernel::testing {
namespace {

using ::testing::HasSubstr;

class Oclgrind : public OnTarget {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(OCLGRIND_PATH)) {
      ASSERT_FALSE(is_required("oclgrind")) << "Oclgrind is not installed";
      GTEST_SKIP() << "Oclgrind is not installed";
    }
    setenv("AUTOKERNEL_OPENCL_LIBRARY", OCLGRIND_PATH, 1);
    setenv("AUTOKERNEL_CACHE_DIR", "", 1);
    setenv("OCLGRIND_MAX_WGSIZE", "64", 1);
    setenv("OCLGRIND_LOCAL_MEM_SIZE", "16384", 1);
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    setenv("OCLGRIND_NUM_THREADS", "1", 1);
    setenv("OCLGRIND_LOG", (files_ / "log").c_str(), 1);
    unsetenv("OCLGRIND_BUILD_OPTIONS");
    OnTarget::SetUp();
    ASSERT_FALSE(IsSkipped() || HasFailure()) << "Oclgrind did not load";
    ASSERT_THAT(context().device().name, HasSubstr("Oclgrind"));
    ASSERT_EQ(context().device().max_group_size, 64);
    ASSERT_EQ(context().device().shared_memory_bytes, 16384U);
  }

  void TearDown() override {
    if (!planted_) {
      EXPECT_EQ(complaints(), "");
    }
  }

  std::string complaints() const { return read_file(files_ / "log"); }

  Operand filled(DLDataType type, const Shape& shape, Layout layout = Layout::kDense) {
    return Operand(type, shape, layout, random_).fill(random_);
  }

  Tensor filled_view(const Shape& shape, DLDataType type = AK_F32) {
    return kept_.emplace_back(filled(type, shape)).view;
  }

  // One run, against the op's own reference.
  void check_quickly(const ak_op* op, const Arguments& arguments) const {
    EXPECT_EQ(call(context(), op, arguments).backend, AK_BACKEND_OPENCL);
    EXPECT_EQ(arguments.with_c_arguments([&](auto* c) { return ak_check(op, c, nullptr); }), AK_OK)
        << ak_last_error();
  }

  // Runs a tiled gemm whose source was compiled with this macro.
  std::string complaints_with(const char* macro) {
    planted_ = true;
    setenv("OCLGRIND_BUILD_OPTIONS", concat("-D", macro).c_str(), 1);
    const Product product = plain_product(AK_F32, 32, 32, 32, random_);
    EXPECT_EQ(gemm(context(), product.a.view, product.b.view, product.c.view).backend,
              AK_BACKEND_OPENCL);
    return complaints();
  }

  TemporaryDirectory files_;
  std::vector<Operand> kept_;
  Random random_{11};
  bool planted_ = false;
};

TEST_P(Oclgrind, FindsNoFaultInAdd) {
  for (const DLDataType type : {AK_F32, AK_F16, AK_BF16, AK_I32, AK_U8}) {
    for (const Shape& shape : {Shape{2, 1104}, Shape{3, 67}}) {
      const Operand x = filled(type, shape), y = filled(type, {shape[1]});
      check_call({ak_add_op(), {x, y}, x}, sum_of(x, y, 2));
    }
  }
  expect_every_kernel_ran(ak_add_op());
}

TEST_P(Oclgrind, FindsNoFaultInLut) {
  for (const auto& [from, to] : {std::pair{AK_U8, AK_U8}, {AK_U8, AK_F32}, {AK_U16, AK_U16}}) {
    const Operand table = filled(to, {int64_t{1} << from.bits});
    for (const Shape& shape : {Shape{2, 1104}, Shape{3, 67}}) {
      const Operand input = filled(from, shape);
      check_call({ak_lut_op(), {input, table}, filled(to, shape)}, looked_up(input, table, 0));
    }
  }
  expect_every_kernel_ran(ak_lut_op());
}

TEST_P(Oclgrind, FindsNoFaultInSharpenOrSharpenLut) {
  for (const DLDataType type : {AK_U8, AK_U16, AK_F32}) {
    for (const Shape& shape : {Shape{19, 144, 1}, Shape{9, 48, 3}, Shape{5, 23, 3}}) {
      const Operand image = filled(type, shape);
      const Reference plain = sharpened(image, 0);
      check_call({ak_sharpen_op(), {image}, filled(type, shape)}, plain);
      if (type.bits == 32) continue;
      const Operand table = filled(type, {int64_t{1} << type.bits});
      check_call({ak_sharpen_lut_op(), {image, table}, filled(type, shape)}, [&](const Index& at) {
        return Expected{table.at({static_cast<int64_t>(plain(at).value)})};
      });
    }
  }
  expect_every_kernel_ran(ak_sharpen_op());
  expect_every_kernel_ran(ak_sharpen_lut_op());
}

// Its larger tiles are for larger devices, and check_call() runs those that this one accepts.
TEST_P(Oclgrind, FindsNoFaultInGemm) {
  for (const DLDataType type : {AK_F32, AK_F16, AK_BF16}) {
    Product product = plain_product(type, 35, 37, 40, random_);
    product.bias = filled(type, {1, 37});
    product.beta = 2;
    product.c.fill(random_);
    check_call(product.call(), product);
    const Product few_rows = plain_product(type, 2, 19, 260, random_);
    check_call(few_rows.call(), few_rows);
  }
}

TEST_P(Oclgrind, FindsNoFaultInTheLayersThatShareMemory) {
  const Operand rows = filled(AK_F32, {2, 70}), image = filled(AK_F32, {1, 4, 6, 7});
  check_quickly(ak_softmax_op(), {{rows.view}, {filled_view({2, 70})}});
  check_quickly(ak_layer_norm_op(), {{rows.view, rows.view}, {filled_view({2, 70})}});
  check_quickly(ak_rms_norm_op(), {{rows.view}, {filled_view({2, 70})}});
  check_quickly(ak_group_norm_op(),
                {{filled_view({2, 3, 2, 9}), filled_view({3}), filled_view({3})},
                 {filled_view({2, 3, 2, 9})}});
  check_quickly(ak_attention_op(),
                {{image.view, image.view, image.view}, {filled_view({1, 4, 6, 7})}});
  check_quickly(ak_reduce_op(), {{rows.view}, {filled_view({1, 1})}});
  check_quickly(ak_pool_op(), {{image.view}, {filled_view({1, 4, 5, 6})}});
  check_quickly(ak_conv_op(),
                {{image.view, filled_view({5, 4, 2, 3})}, {filled_view({1, 5, 5, 5})}});
}

TEST_P(Oclgrind, HasRoomForGemmsOfEverySize) {
  for (const DLDataType type : {AK_F32, AK_F16, AK_BF16}) {
    for (const auto& [m, n, k] :
         {std::array<int64_t, 3>{2048, 2048, 2048}, {64, 64, 16384}, {8, 3200, 3200}}) {
      const auto matrix = [&](int64_t rows, int64_t columns) {
        return context().wrap(nullptr, type, {rows, columns});
      };
      EXPECT_TRUE(supports(context(), ak_gemm_op(), {{matrix(m, k), matrix(k, n)}, {matrix(m, n)}}))
          << ak_last_error();
    }
  }
}

TEST_P(Oclgrind, FindsNoFaultInTheScheduleThatUsersOpsGet) {
  for (const char* variant : {"fast", "general"}) {
    check_quickly(user_mix_op(),
                  {{filled_view({301}), filled_view({301})}, {filled_view({301})}, {}, variant});
    check_quickly(
        user_smooth_op(),
        {{filled_view({2, 19, 67}, AK_U8)}, {filled_view({2, 19, 67}, AK_U16)}, {}, variant});
  }
}

TEST_P(Oclgrind, FindsNoFaultInTheDefaultSchedulesTeamsAndTiles) {
  const Registry formulas;
  formulas.load(FORMULAS_PATH);
  const auto check = [&](const char* name, const std::vector<std::optional<Tensor>>& inputs) {
    SCOPED_TRACE(name);
    const Tensor output = infer(formulas.find(name), {inputs})[0];
    check_quickly(formulas.find(name),
                  {inputs, {filled_view(shape_of(output), output.dtype)}, {}, "fast"});
  };
  for (const int64_t width : {70, 300, 6200}) {
    check("row_layer_norm", {filled_view({2, width}), filled_view({width}), filled_view({width})});
    check("best_class", {filled_view({3, width})});
  }
  check("column_softmax", {filled_view({19, 37})});
  check("dense_relu", {filled_view({90, 18}), filled_view({18, 95})});
  check("quarter_turn", {filled_view({19, 37})});
  check("equalize", {filled_view({33, 70}, AK_U8)});
  check("integral", {filled_view({35, 270}, AK_U8)});
}

TEST_P(Oclgrind, FindsNoFaultInPreprocess) {
  check_quickly(ak_preprocess_op(),
                {{filled_view({15, 14}, AK_U8)},
                 {filled_view({3, 9, 9})},
                 {string_attribute("format", "nv12"), int_attribute("height", 9),
                  int_attribute("width", 9), int_attribute("letterbox", 1)}});
}

TEST_P(Oclgrind, CatchesAGemmWithoutItsBarriers) {
  EXPECT_THAT(complaints_with("barrier(fence)="), HasSubstr("data race at local memory"));
}

TEST_P(Oclgrind, CatchesAGemmThatLeavesItsMemory) {
  EXPECT_THAT(complaints_with("get_local_id(axis)=(get_local_id(axis)+64)"),
              HasSubstr("Invalid write"));
}

// Oclgrind claims to be every kind of device, which counts as a CPU.
INSTANTIATE_TEST_SUITE_P(, Oclgrind, ::testing::Values(Target{"oclgrind", AK_BACKEND_OPENCL}),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace autokernel::testing
