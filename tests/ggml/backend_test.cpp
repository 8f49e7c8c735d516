#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace {

constexpr int64_t kDepth = 256, kColumns = 21, kRows = 5;

class GgmlBackend : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(entry_, nullptr);
    backend_.reset(ggml_backend_dev_init(device(), nullptr));
  }

  ggml_backend_dev_t device() const { return ggml_backend_reg_dev_get(entry_, 0); }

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

  ggml_backend_reg_t entry_ = ggml_backend_load(PLUGIN_PATH);
  ggml_backend_ptr backend_;
  ggml_context_ptr context_ = new_context();
  std::vector<ggml_context_ptr> contexts_;
  std::vector<ggml_backend_buffer_ptr> buffers_;
  std::mt19937 random_{1};
};

TEST_F(GgmlBackend, MultipliesByPackedWeightsAsGgmlDecodesThemAlsoAfterTheyChange) {
  for (const ggml_type type : {GGML_TYPE_Q4_0, GGML_TYPE_Q5_0, GGML_TYPE_Q8_0, GGML_TYPE_Q4_K,
                               GGML_TYPE_Q5_K, GGML_TYPE_Q6_K}) {
    ggml_tensor *matrix = packed_matrix(type),
                *input = ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, kDepth, kRows);
    ggml_tensor* bias = ggml_new_tensor_1d(context_.get(), GGML_TYPE_F32, kColumns);
    ggml_tensor* result =
        ggml_add(context_.get(), ggml_mul_mat(context_.get(), matrix, input), bias);
    ggml_cgraph* graph = graph_of(result);
    const std::vector<float> x = numbers(kDepth * kRows), added = numbers(kColumns);
    ggml_backend_tensor_set(input, x.data(), 0, ggml_nbytes(input));
    ggml_backend_tensor_set(bias, added.data(), 0, ggml_nbytes(bias));
    for (int round = 0; round < 2; ++round) {
      std::vector<float> weights(kDepth * kColumns);
      ggml_get_type_traits(type)->to_float(fill(matrix).data(), weights.data(), kDepth * kColumns);
      ASSERT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_SUCCESS);
      for (int64_t i = 0; i < kRows * kColumns; ++i) {
        double sum = added[i % kColumns];
        for (int64_t k = 0; k < kDepth; ++k)
          sum += double{x[i / kColumns * kDepth + k]} * weights[i % kColumns * kDepth + k];
        ASSERT_NEAR(static_cast<float*>(result->data)[i], sum, 0.5) << ggml_type_name(type);
      }
    }
  }
}

TEST_F(GgmlBackend, GivesPackedWeightsBackAfterAPartialWrite) {
  ggml_tensor* matrix = packed_matrix(GGML_TYPE_Q5_0);
  std::vector<char> bytes = fill(matrix), back(bytes.size());
  bytes[100] ^= 0x55;
  ggml_backend_tensor_set(matrix, &bytes[100], 100, 1);
  ggml_backend_tensor_get(matrix, back.data(), 0, back.size());
  EXPECT_EQ(back, bytes);
  EXPECT_FALSE(std::equal(bytes.begin(), bytes.end(), static_cast<char*>(matrix->data)));
}

TEST_F(GgmlBackend, DeclinesWhatItLacks) {
  ggml_tensor* input = ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, kDepth, kRows);
  const auto claims = [&](ggml_tensor* node) {
    return ggml_backend_dev_supports_op(device(), node);
  };
  EXPECT_TRUE(claims(ggml_rms_norm(context_.get(), input, 1e-5F)));
  EXPECT_FALSE(claims(ggml_mul_mat(context_.get(), packed_matrix(GGML_TYPE_Q3_K), input)));
  EXPECT_FALSE(claims(
      ggml_add(context_.get(), input, ggml_new_tensor_1d(context_.get(), GGML_TYPE_F32, 2))));
}

TEST_F(GgmlBackend, StopsWhenTheHostAsks) {
  ggml_cgraph* graph =
      graph_of(ggml_silu(context_.get(), ggml_new_tensor_1d(context_.get(), GGML_TYPE_F32, 4)));
  bool is_asked = true;
  function<ggml_backend_set_abort_callback_t>("ggml_backend_set_abort_callback")(
      backend_.get(), [](void* user) { return *static_cast<bool*>(user); }, &is_asked);
  EXPECT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_ABORTED);
  is_asked = false;
  EXPECT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_SUCCESS);
}

TEST_F(GgmlBackend, FailsOnARowPastTheCacheAndLeavesItWhole) {
  ggml_tensor *cache = ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, 1, 2),
              *rows = ggml_dup_tensor(context_.get(), cache);
  ggml_tensor* positions = ggml_new_tensor_1d(context_.get(), GGML_TYPE_I64, 2);
  ggml_cgraph* graph = graph_of(ggml_set_rows(context_.get(), cache, rows, positions));
  static_cast<float*>(cache->data)[0] = 7;
  static_cast<int64_t*>(positions->data)[1] = 2;
  EXPECT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_FAILED);
  EXPECT_EQ(static_cast<float*>(cache->data)[0], 7);
}

}  // namespace
