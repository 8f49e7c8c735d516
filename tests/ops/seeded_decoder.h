// A Llama of two layers with random weights, made of single calls.
#pragma once

#include <map>
#include <numeric>

#include "tests/ops/same_bits.h"

namespace autokernel::testing {

struct GgufForm {
  const char* name;
  int64_t weights, bytes;
  std::array<int64_t, 2> scale_bytes;  // Where its first and last f16 scales start.
};

inline constexpr GgufForm kGgufForms[] = {
    {"q4_0", 32, 18, {0, 0}},   {"q5_0", 32, 22, {0, 0}},   {"q8_0", 32, 34, {0, 0}},
    {"q4_k", 256, 144, {0, 2}}, {"q5_k", 256, 176, {0, 2}}, {"q6_k", 256, 210, {208, 208}}};

// Gives random bytes scales of either sign, around 2 to the `exponent`.
inline Operand with_finite_scales(const Operand& weights, const GgufForm& form, int exponent) {
  for_each_index(weights.view.shape, 2, [&](Index at) {
    for (const int64_t first : form.scale_bytes) {
      at[2] = first + 1;
      weights.set(at, (static_cast<int>(weights.at(at)) & 0x83) | (exponent + 15) << 2);
    }
  });
  return weights;
}

class SeededDecoder {
 public:
  static constexpr int64_t kTokens = 270, kWidth = 256, kVocabulary = 40;

  explicit SeededDecoder(Context context) : context_(std::move(context)) {}

  // The logits of some tokens. All before them must have been given.
  std::vector<float> run(int64_t first, int64_t count) {
    const auto rows = [&](const Operand& all) { return all.view.sliced(0, first, count); };
    std::vector<float> memory(count * kWidth * 4), logits(count * kVocabulary);
    std::vector<int32_t> positions(count);
    std::iota(positions.begin(), positions.end(), static_cast<int32_t>(first));
    const auto part = [&](int which, const Shape& shape) {
      return Tensor(&memory[which * count * kWidth], shape);
    };
    const Tensor x = part(0, {count, kWidth}), normed = part(1, {count, kWidth}),
                 a = part(2, {count, kWidth}), b = part(3, {count, kWidth});
    const Tensor queries = part(2, {count, kHeads, kFeatures}),
                 new_rows = part(3, {count, 1, kFeatures});
    context_.copy(rows(embeddings_), x);
    for (int layer = 0; layer < 2; ++layer) {
      const int base = 7 * layer;
      layer == 0 ? rms_norm(context_, x, gains_.view, {}, normed)
                 : layer_norm(context_, x, gains_.view, gains_.view, normed);
      multiply(base, normed, a);
      rotary(context_, queries, rows(cosines_), rows(sines_), queries, "neighbours");
      for (const int which : {0, 1}) {
        multiply(base + 1 + which, normed, part(3, {count, kFeatures}));
        if (which == 0) rotary(context_, new_rows, rows(cosines_), rows(sines_), new_rows);
        scatter_rows(context_, new_rows.transposed(0, 1), Tensor(positions.data(), {count}),
                     cache(layer, which), kTokens, "f16");
      }
      call(context_, ak_attention_op(),
           {{queries.transposed(0, 1), cache(layer, 0).sliced(1, 0, first + count),
             cache(layer, 1).sliced(1, 0, first + count)},
            {part(3, {count, kHeads, kFeatures}).transposed(0, 1)},
            {float_attribute("scale", 0.2), int_attribute("causal", 1),
             float_attribute("soft_cap", 5 * layer)}});
      multiply(base + 3, b, x, x);
      rms_norm(context_, x, gains_.view, {}, normed);
      multiply(base + 4, normed, a);
      multiply(base + 5, normed, b);
      gated(context_, a, b, a, layer == 0 ? "silu" : "gelu_tanh");
      multiply(base + 6, a, x, x);
    }
    unary(context_, "gelu_tanh", x, x);
    multiply(14, x, Tensor(logits.data(), {count, kVocabulary}));
    return logits;
  }

 private:
  static constexpr int64_t kHeads = 4, kFeatures = 64;

  Tensor cache(int layer, int which) const { return caches_.view.sliced(0, 2 * layer + which, 1); }

  // By matrix number `index`, which is made when it is first used.
  void multiply(int index, const Tensor& input, const Tensor& output,
                const std::optional<Tensor>& residual = {}) {
    const GgufForm& form = kGgufForms[index % std::size(kGgufForms)];
    if (matrices_.count(index) == 0) {
      const Operand bytes = fixed_({output.shape[1], kWidth / form.weights, form.bytes}, AK_U8);
      const int exponent = form.weights > 32 ? -13 : form.bytes > 22 ? -10 : -7;
      matrices_.emplace(index, PackedWeights(context_, ak_gguf_matmul_op(),
                                             with_finite_scales(bytes, form, exponent).view,
                                             {string_attribute("encoding", form.name)}));
    }
    gguf_matmul(context_, input, matrices_.at(index).tensor(), {}, residual, output, form.name);
  }

  Context context_;
  Random random_{1};
  FixedOperands fixed_;
  Operand embeddings_ = fixed_({kTokens, kWidth}), gains_ = fixed_({kWidth});
  Operand cosines_ = fixed_({kTokens, 1, kFeatures / 2}),
          sines_ = fixed_({kTokens, 1, kFeatures / 2});
  Operand caches_{AK_F16, {4, kTokens, kFeatures}, Layout::kDense, random_};
  std::map<int, PackedWeights> matrices_;
};

}  // namespace autokernel::testing
