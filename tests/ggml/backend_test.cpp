#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <random>

namespace {

constexpr int64_t kDepth = 256, kColumns = 21, kRows = 5;

// The parameter is a device's name.
class GgmlBackend : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    ASSERT_NE(entry_, nullptr);
    if (device() == nullptr) {
      const char* required = std::getenv("AUTOKERNEL_TEST_REQUIRE");
      const char* kind = std::strstr(GetParam(), "CUDA") != nullptr ? "cuda" : "opencl";
      ASSERT_TRUE(required == nullptr || std::strstr(required, kind) == nullptr)
          << "there is no " << GetParam();
      GTEST_SKIP() << "there is no " << GetParam();
    }
    backend_.reset(ggml_backend_dev_init(device(), nullptr));
  }

  static ggml_backend_dev_t device() { return ggml_backend_dev_by_name(GetParam()); }

  static ggml_backend_reg_t plug_in() {
    static ggml_backend_reg* const entry = [] {
      setenv("AUTOKERNEL_GGML_GPUS", "cuda:0,opencl:0", 1);
      return ggml_backend_load(PLUGIN_PATH);
    }();
    return entry;
  }

  static std::vector<float> floats_in(const ggml_tensor* tensor) {
    std::vector<float> values(ggml_nelements(tensor));
    ggml_backend_tensor_get(tensor, values.data(), 0, ggml_nbytes(tensor));
    return values;
  }

  template <class Element>
  static void set(ggml_tensor* tensor, const std::vector<Element>& values) {
    ggml_backend_tensor_set(tensor, values.data(), 0, ggml_nbytes(tensor));
  }

  template <class Function>
  Function function(const char* name) const {
    return reinterpret_cast<Function>(ggml_backend_reg_get_proc_address(entry_, name));
  }

  static ggml_context_ptr new_context() {
    return ggml_context_ptr(ggml_init({1 << 20, nullptr, true}));
  }

  // Whole numbers with 127 in each run, which int8 holds exactly.
  std::vector<float> numbers(int64_t count) {
    std::vector<float> values(count);
    for (int64_t i = 0; i < count; ++i)
      values[i] = i % 16 == 0 ? 127 : static_cast<float>(random_() % 201) - 100;
    return values;
  }

  ggml_tensor* packed_matrix(ggml_type type) {
    ggml_context* context = contexts_.emplace_back(new_context()).get();
    ggml_tensor* matrix = ggml_new_tensor_2d(context, type, kDepth, kColumns);
    ggml_backend_buffer_type_t packed =
        *function<ggml_backend_dev_get_extra_bufts_t>("ggml_backend_dev_get_extra_bufts")(device());
    buffers_.emplace_back(ggml_backend_alloc_ctx_tensors_from_buft(context, packed));
    return matrix;
  }

  std::vector<char> fill(ggml_tensor* matrix) {
    std::vector<char> bytes(ggml_nbytes(matrix));
    ggml_quantize_chunk(matrix->type, numbers(kDepth * kColumns).data(), bytes.data(), 0, kColumns,
                        kDepth, nullptr);
    ggml_backend_tensor_set(matrix, bytes.data(), 0, bytes.size());
    return bytes;
  }

  ggml_cgraph* graph_of(ggml_tensor* result) {
    ggml_cgraph* graph = ggml_new_graph(context_.get());
    ggml_build_forward_expand(graph, result);
    buffers_.emplace_back(ggml_backend_alloc_ctx_tensors(context_.get(), backend_.get()));
    return graph;
  }

  ggml_backend_reg_t entry_ = plug_in();
  ggml_backend_ptr backend_;
  ggml_context_ptr context_ = new_context();
  std::vector<ggml_context_ptr> contexts_;
  std::vector<ggml_backend_buffer_ptr> buffers_;
  std::mt19937 random_{1};
};

TEST_P(GgmlBackend, MultipliesByPackedWeightsAsGgmlDecodesThemAlsoAfterTheyChange) {
  for (const ggml_type type : {GGML_TYPE_Q4_0, GGML_TYPE_Q5_0, GGML_TYPE_Q8_0, GGML_TYPE_Q4_K,
                               GGML_TYPE_Q5_K, GGML_TYPE_Q6_K}) {
    for (const int64_t rows : {kRows, 3 * kRows}) {
      ggml_tensor *matrix = packed_matrix(type),
                  *input = ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, kDepth, rows);
      ggml_tensor* bias = ggml_new_tensor_1d(context_.get(), GGML_TYPE_F32, kColumns);
      ggml_tensor* result =
          ggml_add(context_.get(), ggml_mul_mat(context_.get(), matrix, input), bias);
      ggml_cgraph* graph = graph_of(result);
      const std::vector<float> x = numbers(kDepth * rows), added = numbers(kColumns);
      ggml_backend_tensor_set(input, x.data(), 0, ggml_nbytes(input));
      ggml_backend_tensor_set(bias, added.data(), 0, ggml_nbytes(bias));
      for (int round = 0; round < 2; ++round) {
        std::vector<float> weights(kDepth * kColumns);
        ggml_get_type_traits(type)->to_float(fill(matrix).data(), weights.data(),
                                             kDepth * kColumns);
        ASSERT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_SUCCESS);
        const std::vector<float> sums = floats_in(result);
        for (int64_t i = 0; i < rows * kColumns; ++i) {
          double sum = added[i % kColumns], magnitude = 0;
          for (int64_t k = 0; k < kDepth; ++k) {
            const double term =
                double{x[i / kColumns * kDepth + k]} * weights[i % kColumns * kDepth + k];
            sum += term, magnitude += std::fabs(term);
          }
          const bool may_be_tf32 = rows > kRows && std::strstr(GetParam(), "CUDA") != nullptr;
          ASSERT_NEAR(sums[i], sum, may_be_tf32 ? magnitude / 1024 : 0.5) << ggml_type_name(type);
        }
      }
    }
  }
}

TEST_P(GgmlBackend, GivesPackedWeightsBackAfterAPartialWrite) {
  ggml_tensor* matrix = packed_matrix(GGML_TYPE_Q5_0);
  std::vector<char> bytes = fill(matrix), back(bytes.size());
  bytes[100] ^= 0x55;
  ggml_backend_tensor_set(matrix, &bytes[100], 100, 1);
  ggml_backend_tensor_get(matrix, back.data(), 0, back.size());
  EXPECT_EQ(back, bytes);
  if (std::strcmp(GetParam(), "AutoKernel") == 0) {
    EXPECT_FALSE(std::equal(bytes.begin(), bytes.end(), static_cast<char*>(matrix->data)));
  }
}

TEST_P(GgmlBackend, DeclinesWhatItLacks) {
  ggml_tensor* input = ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, kDepth, kRows);
  const auto claims = [&](ggml_tensor* node) {
    return ggml_backend_dev_supports_op(device(), node);
  };
  EXPECT_TRUE(claims(ggml_rms_norm(context_.get(), input, 1e-5F)));
  EXPECT_FALSE(claims(ggml_mul_mat(context_.get(), packed_matrix(GGML_TYPE_Q3_K), input)));
  EXPECT_FALSE(claims(
      ggml_add(context_.get(), input, ggml_new_tensor_1d(context_.get(), GGML_TYPE_F32, 2))));
}

TEST_P(GgmlBackend, StopsWhenTheHostAsks) {
  ggml_cgraph* graph =
      graph_of(ggml_silu(context_.get(), ggml_new_tensor_1d(context_.get(), GGML_TYPE_F32, 4)));
  bool is_asked = true;
  function<ggml_backend_set_abort_callback_t>("ggml_backend_set_abort_callback")(
      backend_.get(), [](void* user) { return *static_cast<bool*>(user); }, &is_asked);
  EXPECT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_ABORTED);
  is_asked = false;
  EXPECT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_SUCCESS);
}

// As when llama.cpp shifts its context, or has a quantised cache. Its scheduler would abort.
TEST_P(GgmlBackend, HasACacheWrittenByOpsThatItLacks) {
  const ggml_backend_ptr cpu(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
  const std::vector<float> rows = numbers(128);
  const auto bytes_after = [&](std::vector<ggml_backend_t> backends) {
    const ggml_context_ptr lasting = new_context(), context = new_context();
    ggml_tensor* keys = ggml_new_tensor_3d(lasting.get(), GGML_TYPE_F16, 64, 1, 4);
    ggml_tensor* blocks = ggml_new_tensor_2d(lasting.get(), GGML_TYPE_Q8_0, 64, 4);
    ggml_tensor* fresh = ggml_new_tensor_2d(lasting.get(), GGML_TYPE_F32, 64, 2);
    ggml_tensor* places = ggml_new_tensor_1d(lasting.get(), GGML_TYPE_I32, 2);
    const ggml_backend_buffer_ptr buffer(
        ggml_backend_alloc_ctx_tensors(lasting.get(), backends[0]));
    ggml_backend_buffer_clear(buffer.get(), 0x3c);
    set(fresh, rows), set<int32_t>(places, {3, 1});

    ggml_cgraph* graph = ggml_new_graph(context.get());
    ggml_tensor* middle =
        ggml_view_3d(context.get(), keys, 64, 1, 2, keys->nb[1], keys->nb[2], keys->nb[2]);
    ggml_build_forward_expand(graph, ggml_rope_inplace(context.get(), middle, places, 64, 0));
    ggml_build_forward_expand(
        graph, ggml_set_rows(context.get(), blocks, ggml_scale(context.get(), fresh, 2), places));
    const ggml_backend_sched_ptr scheduler(ggml_backend_sched_new(
        backends.data(), nullptr, static_cast<int>(backends.size()), 64, false, false));
    for (int run = 0; run < 3; ++run)
      EXPECT_EQ(ggml_backend_sched_graph_compute(scheduler.get(), graph), GGML_STATUS_SUCCESS);

    std::vector<char> bytes(ggml_nbytes(keys) + ggml_nbytes(blocks));
    ggml_backend_tensor_get(keys, bytes.data(), 0, ggml_nbytes(keys));
    ggml_backend_tensor_get(blocks, &bytes[ggml_nbytes(keys)], 0, ggml_nbytes(blocks));
    return bytes;
  };
  EXPECT_EQ(bytes_after({backend_.get(), cpu.get()}), bytes_after({cpu.get()}));
}

// ggml schedules the writer of such rows, and their readers, as if they lay on our device.
TEST_P(GgmlBackend, ReadsRowsThatItWroteIntoTheHostsMemory) {
  const ggml_context_ptr host = new_context();
  ggml_tensor* mask = ggml_new_tensor_2d(host.get(), GGML_TYPE_F32, 1, 2);
  const ggml_backend_buffer_ptr buffer(
      ggml_backend_alloc_ctx_tensors_from_buft(host.get(), ggml_backend_cpu_buffer_type()));
  ggml_tensor *row = ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, 1, 1),
              *place = ggml_new_tensor_1d(context_.get(), GGML_TYPE_I32, 1);
  ggml_tensor* doubled =
      ggml_scale(context_.get(), ggml_set_rows(context_.get(), mask, row, place), 2);
  ggml_cgraph* graph = graph_of(doubled);
  for (const float value : {3.0F, 4.0F, 5.0F}) {
    set<float>(mask, {-value, 0}), set<float>(row, {value}), set<int32_t>(place, {1});
    ASSERT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_SUCCESS);
    EXPECT_EQ(floats_in(doubled), (std::vector{-2 * value, 2 * value}));
  }
}

TEST_P(GgmlBackend, FailsOnARowPastTheCacheAndLeavesItWhole) {
  ggml_tensor *cache = ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, 1, 2),
              *rows = ggml_dup_tensor(context_.get(), cache);
  ggml_tensor* positions = ggml_new_tensor_1d(context_.get(), GGML_TYPE_I64, 2);
  ggml_cgraph* graph = graph_of(ggml_set_rows(context_.get(), cache, rows, positions));
  set<float>(cache, {7, 8});
  set<int64_t>(positions, {3, 2});
  EXPECT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_FAILED);
  EXPECT_EQ(floats_in(cache), (std::vector<float>{7, 8}));
}

TEST_P(GgmlBackend, RotatesAndScalesByThePositionsOfEachRun) {
  ggml_tensor *x = ggml_new_tensor_3d(context_.get(), GGML_TYPE_F32, 2, 1, 1),
              *positions = ggml_new_tensor_1d(context_.get(), GGML_TYPE_I32, 1);
  ggml_tensor* result =
      ggml_scale(context_.get(), ggml_rope(context_.get(), x, positions, 2, 0), 3);
  ggml_cgraph* graph = graph_of(result);
  set<float>(x, {1, 0});
  for (const int32_t position : {1, 2, 5}) {
    set<int32_t>(positions, {position});
    ASSERT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_SUCCESS);
    EXPECT_NEAR(floats_in(result)[0], 3 * std::cos(position), 1e-5);
    EXPECT_NEAR(floats_in(result)[1], 3 * std::sin(position), 1e-5);
  }
}

INSTANTIATE_TEST_SUITE_P(, GgmlBackend,
                         ::testing::Values("AutoKernel", "AutoKernel_OpenCL0", "AutoKernel_CUDA0"),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
