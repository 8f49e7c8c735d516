#include "tests/ops/layer_test.h"
#include "tests/ops/seeded_decoder.h"

namespace autokernel::testing {
namespace {

class Gguf : public LayerTest {
 protected:
  Operand weights(const GgufForm& form, int64_t columns, int64_t blocks) {
    return with_finite_scales(filled({columns, blocks, form.bytes}, AK_U8), form, -3);
  }

  // The checksum of a prompt's logits, when it is given in pieces of these lengths.
  uint64_t checksum_for(const Shape& pieces, int threads) const {
    ContextOptions own = options();
    own.threads = threads;
    SeededDecoder decoder{Context(own)};
    Checksum checksum;
    int64_t first = 0;
    for (const int64_t count : pieces)
      checksum.add(decoder.run(std::exchange(first, first + count), count));
    return checksum.value;
  }
};

TEST_P(Gguf, MatmulMatchesTheReferenceForAnyEncodingShapeAndLayout) {
  for (const GgufForm& form : kGgufForms) {
    repeat(6, [&] {
      const int64_t depth =
          form.weights > 32 ? random_.pick({256, 768}) : random_.pick({32, 96, 544});
      const Shape shape{random_.between(1, 2), random_.pick({1, 2, 3, 7}),
                        random_.pick({1, 16, 35})};
      const auto sometimes = [&](const Shape& own) {
        return random_.one_in(2) ? std::nullopt : std::optional(filled(own));
      };
      check_by_reference(
          {ak_gguf_matmul_op(),
           {filled({shape[0], shape[1], depth}), weights(form, shape[2], depth / form.weights),
            sometimes({shape[2]}), sometimes(narrowed(shape))},
           blank(AK_F32, shape),
           {string_attribute("encoding", form.name)},
           random_.one_in(2)});
    });
  }
}

// These inputs lose nothing in int8, and bring the sums of 16 bits to their ends.
TEST_P(Gguf, MatmulIsExactAtTheExtremes) {
  NEEDS_KERNELS(ak_gguf_matmul_op(), AK_F32);
  struct Case {
    size_t form;
    int byte;
    double weight;  // For f16 scales of 1.
  };
  for (const Case each : {Case{0, 0, -8},
                          {0, 255, 7},
                          {1, 0, -16},
                          {1, 255, 15},
                          {2, 128, -128},
                          {2, 127, 127},
                          {3, 255, 63 * 14},
                          {4, 255, 63 * 30},
                          {5, 255, -31},
                          {5, 128, 0}}) {
    const GgufForm& form = kGgufForms[each.form];
    const Operand bytes = blank(AK_U8, {1, 1, form.bytes}).fill([&] { return each.byte; });
    for (const int64_t first : form.scale_bytes)
      bytes.set({0, 0, first}, 0), bytes.set({0, 0, first + 1}, 0x3c);
    // Three quarters of these are -32 or -24, and the others 8, all times -128.
    const double mean = each.weight != 0 ? each.weight : -128 * (-32 - 32 - 24 + 8) / 4.0;
    for (const double x : {127, -127}) {
      check_call({ak_gguf_matmul_op(),
                  {blank(AK_F32, {3, form.weights}).fill([&] { return x; }), bytes},
                  blank(AK_F32, {3, 1}),
                  {string_attribute("encoding", form.name)}},
                 [&](const Index&) {
                   return Expected{x * mean * static_cast<double>(form.weights),
                                   127 * std::fabs(mean) * 1e-4};
                 });
    }
  }
}

TEST_P(Gguf, UnpackingGivesThePackedBytesBack) {
  NEEDS_KERNELS(ak_gguf_matmul_op(), AK_F32);
  NEEDS_KERNELS(ak_gguf_unpack_op(), AK_U8);
  for (const GgufForm& form : kGgufForms) {
    const Operand stored = filled({19, 3, form.bytes}, AK_U8),
                  back = blank(AK_U8, {19, 3, form.bytes});
    const PackedWeights packed(context(), ak_gguf_matmul_op(), stored.view,
                               {string_attribute("encoding", form.name)});
    gguf_unpack(context(), packed.tensor(), form.name, back.view);
    for_each_index(stored.view,
                   [&](const Index& at) { ASSERT_EQ(back.at(at), stored.at(at)) << form.name; });
  }
}

TEST_P(Gguf, DecodingMatchesTheReference) {
  for (const GgufForm& form : kGgufForms) {
    const int64_t columns = random_.pick({1, 16, 35}), blocks = random_.between(1, 3);
    check_by_reference({ak_gguf_unpack_op(),
                        {weights(form, columns, blocks)},
                        blank(AK_F32, {columns, blocks * form.weights}),
                        {string_attribute("encoding", form.name), string_attribute("to", "f32")}});
  }
}

TEST_P(Gguf, RefusesBlocksOfAnotherSizeAndRowsOfAnotherLength) {
  const Operand bytes = weights(kGgufForms[0], 2, 1), output = blank(AK_F32, {2});
  EXPECT_REFUSED(gguf_matmul(context(), filled({32}).view, bytes.view, {}, {}, output.view, "q8_0"),
                 AK_INVALID_ARGUMENT, "34 bytes for q8_0");
  EXPECT_REFUSED(gguf_matmul(context(), filled({31}).view, bytes.view, {}, {}, output.view),
                 AK_INVALID_ARGUMENT, "expected rows of 32");
}

// Every processor must reach one number. A change to any op's order of sums changes it.
TEST_P(Gguf, ADecoderGivesTheSameBitsForAnyCutThreadsAndProcessor) {
  constexpr uint64_t kChecksum = 10176872069935882267U;
  if (!on_cpu() || !has_fma()) GTEST_SKIP() << "the promise is for CPUs from AVX2 on";
  for (const ak_op* op :
       {ak_gguf_matmul_op(), ak_attention_op(), ak_rms_norm_op(), ak_layer_norm_op(),
        ak_rotary_op(), ak_gated_op(), ak_scatter_rows_op(), ak_unary_op()})
    NEEDS_KERNELS(op, AK_F32);
  EXPECT_EQ(checksum_for({1, 2, 5, 247, 1, 1, 3, 9, 1}, 3), kChecksum);
#ifndef TESTS_ARE_EMULATED
  EXPECT_EQ(checksum_for({SeededDecoder::kTokens}, 1), kChecksum);
#endif
}

ON_QUANTIZED_TARGETS(Gguf, true);

}  // namespace
}  // namespace autokernel::testing
