// What each generation of NVIDIA's GPUs is given. The driver is a fake, so nothing is computed.
#include "tests/runtime/with_fake_drivers.h"

namespace autokernel::testing {
namespace {

using Generations = WithFakeDrivers;

TEST_F(Generations, EachGetsKernelsThatFitItsSharedMemoryOnTensorCoresFromTuringOn) {
  if (is_narrowed_build()) GTEST_SKIP() << "this build may have left the kernels out";
  std::vector<char> zeros(16 << 20);
  size_t next = 0;
  const auto at = [&](DLDataType type, const Shape& shape) {
    const Tensor tensor(&zeros[next], type, shape);
    next += element_count(tensor) * element_bytes(tensor);
    return tensor;
  };
  const Tensor rows = at(AK_F16, {512, 512}), result = at(AK_F16, {512, 512});
  const Tensor nibbles = at(AK_U8, {512, 16, 16}), scales = at(AK_F16, {512, 16}),
               bytes = at(AK_I8, {512, 512});
  const auto channels_last = [](const Tensor& image) {
    return image.transposed(1, 3).transposed(2, 3);
  };
  std::vector<std::pair<const ak_op*, Arguments>> calls{
      {ak_gemm_op(), {{rows, rows.transposed(0, 1)}, {result}}},
      {ak_conv_op(),
       {{channels_last(at(AK_F16, {1, 34, 34, 64})), channels_last(at(AK_F16, {64, 3, 3, 64}))},
        {channels_last(at(AK_F16, {1, 32, 32, 64}))}}},
      {ak_block_matmul_op(), {{rows, nibbles, scales}, {result}}},
      {ak_block_matmul_op(), {{rows.sliced(0, 0, 1), nibbles, scales}, {result.sliced(0, 0, 1)}}},
      {ak_quantized_matmul_op(), {{bytes, bytes.transposed(0, 1)}, {at(AK_F32, {512, 512})}}}};
  for (const int64_t features : {64, 128, 256}) {
    const Tensor keys = rows.sliced(1, 0, features), results = result.sliced(1, 0, features);
    for (const int64_t queries : {1, 512})
      calls.push_back(
          {ak_attention_op(),
           {{keys.sliced(0, 0, queries), keys, keys}, {results.sliced(0, 0, queries)}}});
  }

  for (const auto& [capability, kilobytes] : {std::pair{61, 48},
                                              {75, 64},
                                              {80, 163},
                                              {86, 99},
                                              {89, 99},
                                              {90, 227},
                                              {100, 227},
                                              {120, 99}}) {
    fake(AK_BACKEND_CUDA).capability = capability;
    fake(AK_BACKEND_CUDA).shared_bytes = kilobytes << 10;
    const Context context(ContextOptions(AK_BACKEND_CUDA, AK_FALLBACK_NEVER));
    for (const auto& [op, arguments] : calls) {
      const std::string kernel = call(context, op, arguments).kernel;
      const auto has = [&](const char* word) { return kernel.find(word) != std::string::npos; };
      EXPECT_EQ(has("mma") || has("stream"), capability >= 75) << kernel << " on sm_" << capability;
      EXPECT_EQ(has("turing"), capability == 75) << kernel << " on sm_" << capability;
      EXPECT_TRUE(capability == 90 || !has("wgmma")) << kernel << " on sm_" << capability;
    }
  }

  fake(AK_BACKEND_CUDA).capability = 75;
  fake(AK_BACKEND_CUDA).shared_bytes = 64 << 10;
  const Context turing(ContextOptions(AK_BACKEND_CUDA, AK_FALLBACK_NEVER));
  for (auto [op, arguments] : {calls[0], calls[1]}) {
    arguments.variant = "turing_mma_large_nt";
    EXPECT_STREQ(call(turing, op, arguments).variant, "turing_mma_large_nt");
  }
}

TEST_F(Generations, HoppersCopyEngineGathersOnlyTheWindowsThatItCanDescribe) {
  if (is_narrowed_build()) GTEST_SKIP() << "this build may have left the kernels out";
  fake(AK_BACKEND_CUDA).capability = 90;
  fake(AK_BACKEND_CUDA).shared_bytes = 227 << 10;
  const Context context(ContextOptions(AK_BACKEND_CUDA, AK_FALLBACK_NEVER));
  std::vector<char> zeros(3 << 20);
  const auto image = [&](size_t megabyte, int64_t count, int64_t width) {
    return Tensor(&zeros[megabyte << 20], AK_F16, {count, width, 1, 64}).transposed(1, 3);
  };
  const auto is_gathered = [&](int64_t stride, int64_t dilation, int64_t before, int64_t after) {
    const int64_t outputs = (300 + before + after - dilation - 1) / stride + 1;
    const Arguments arguments{
        {image(0, 1, 300), image(1, 64, 2)},
        {image(2, 1, outputs)},
        {int_attribute("stride_x", stride), int_attribute("dilation_x", dilation),
         int_attribute("pad_left", before), int_attribute("pad_right", after)}};
    return std::strstr(call(context, ak_conv_op(), arguments).variant, "im2col") != nullptr;
  };
  EXPECT_TRUE(is_gathered(8, 1, 0, 0));
  EXPECT_FALSE(is_gathered(9, 1, 0, 0));
  EXPECT_TRUE(is_gathered(1, 255, 128, 127));
  EXPECT_FALSE(is_gathered(1, 256, 128, 128));
  EXPECT_FALSE(is_gathered(1, 1, 129, 0));
  EXPECT_TRUE(is_gathered(1, 1, 0, 128));
  EXPECT_FALSE(is_gathered(1, 1, 0, 129));
}

TEST_F(Generations, FewRowsGetVectorsWhileTheWorkIsSmallAndThenTiles) {
  if (is_narrowed_build()) GTEST_SKIP() << "this build may have left the kernels out";
  fake(AK_BACKEND_CUDA).capability = 90;
  fake(AK_BACKEND_CUDA).shared_bytes = 227 << 10;
  const Context context(ContextOptions(AK_BACKEND_CUDA, AK_FALLBACK_NEVER));
  std::vector<float> rows(16 << 10), weights(1 << 20), results(16 << 10);
  const auto variant_for = [&](DLDataType type, int64_t count, int64_t columns = 768) {
    return std::string(gemm(context, Tensor(rows.data(), type, {count, 768}),
                            Tensor(weights.data(), type, {columns, 768}).transposed(0, 1),
                            Tensor(results.data(), type, {count, columns}))
                           .variant);
  };
  EXPECT_EQ(variant_for(AK_F16, 2), "wide_dots");
  EXPECT_THAT(variant_for(AK_F16, 8), ::testing::HasSubstr("wgmma"));
  EXPECT_EQ(variant_for(AK_F16, 8, 1001), "wgmma_small_ntx");
  EXPECT_EQ(variant_for(AK_F32, 4), "dots");
  EXPECT_EQ(variant_for(AK_F32, 16), "thin_nt");
}

}  // namespace
}  // namespace autokernel::testing
