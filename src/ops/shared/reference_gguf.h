#pragma once

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

// A weight, and the size of the largest term that it may be computed from.
struct GgufWeight {
  double value, size;
};

// Element `k` of one block, by ggml's layouts.
inline GgufWeight gguf_weight(std::string_view encoding, const std::vector<int>& bytes, int k) {
  const auto half = [&](int at) {
    const auto bits = static_cast<uint16_t>(bytes[at] | bytes[at + 1] << 8);
    return read_element(Tensor(&bits, AK_F16, {}), {});
  };
  const auto field = [&](int at, int first, int count) {
    return bytes[at] >> first & ~(~0U << count);
  };
  const auto as_signed = [&](int at) { return (bytes[at] ^ 128) - 128; };
  const auto plain = [](double value) { return GgufWeight{value, std::fabs(value)}; };
  if (encoding == "q8_0") return plain(half(0) * as_signed(2 + k));
  if (encoding == "q4_0") return plain(half(0) * (field(2 + k % 16, k / 16 * 4, 4) - 8.0));
  if (encoding == "q5_0")
    return plain(half(0) *
                 (field(6 + k % 16, k / 16 * 4, 4) + 16.0 * field(2 + k / 8, k % 8, 1) - 16));
  if (encoding == "q6_k") {
    return plain(half(208) * as_signed(192 + k / 16) *
                 (field(k / 128 * 64 + k % 64, k % 128 / 64 * 4, 4) +
                  16.0 * field(128 + k / 128 * 32 + k % 32, k % 128 / 32 * 2, 2) - 32));
  }
  const int run = k / 32;
  const auto six_bits = [&](int kind) {
    return run < 4 ? field(4 + 4 * kind + run, 0, 6)
                   : field(8 + run, 4 * kind, 4) + 16 * field(4 * kind + run, 6, 2);
  };
  const bool has_five = encoding == "q5_k";
  const double stored = field((has_five ? 48 : 16) + k / 64 * 32 + k % 32, run % 2 * 4, 4) +
                        (has_five ? 16 * field(16 + k % 32, run, 1) : 0);
  const double step = half(0) * six_bits(0), least = half(2) * six_bits(1);
  return {step * stored - least, 32 * std::fabs(step) + std::fabs(least)};
}

// All of them, row by row.
inline std::vector<GgufWeight> gguf_weights(const ak_op_call& call, const ak_tensor& weights) {
  const int size = weights.shape[2] > 64 ? 256 : 32;
  std::vector<GgufWeight> matrix;
  std::vector<int> bytes(weights.shape[2]);
  for_each_index(weights.shape, 2, [&](Index at) {
    for (at[2] = 0; at[2] < weights.shape[2]; ++at[2])
      bytes[at[2]] = static_cast<int>(read_element(weights, at));
    for (int k = 0; k < size; ++k)
      matrix.push_back(gguf_weight(attribute(call, "encoding").string, bytes, k));
  });
  return matrix;
}

}  // namespace autokernel::reference
