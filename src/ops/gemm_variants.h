// Which of gemm's kernels suit a product, best first.
#pragma once

#include "autokernel/op.hpp"

namespace autokernel::ops::gemm {

inline int64_t divide_up(int64_t value, int64_t by) { return (value + by - 1) / by; }

// A product as the kernels see it.
struct Outline {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batches;
  int bits;
  bool a_dense_along_k;
  bool b_dense_along_k;
  bool packed;
  bool allow_tf32;
  int64_t operand_bytes;
};

// Whether AVX-512's tiles of 64 columns would be half empty too often.
inline bool suits_narrow_tiles(int64_t columns) {
  return columns < 256 && (columns + 31) / 32 % 2 == 1;
}

// Past this, a matrix-vector kernel would take a hundred times as long as a tiled one.
constexpr int64_t kMostVectorRows = 64;
constexpr int64_t kFewRows = 16;

// The most terms that a kernel may add in one running sum, whose error grows with them. Factors of
// 11 bits or fewer hide the error of a longer one.
inline int64_t deepest_plain_sum(bool has_narrow_factors = false) {
  return has_narrow_factors ? 65536 : 8192;
}

// Into how many parts C's rows and columns are cut for the CPU's threads, and K for those or for a
// GPU's blocks.
struct Cut {
  int32_t rows = 1;
  int32_t columns = 1;
  int32_t slices = 1;
};

struct Choice {
  std::string variant;
  Cut cut{};
};

// Every variant that may compute the product. The runtime turns down those that do not fit the
// device or the operands' alignment.
std::vector<Choice> choices_for(const Outline& product, const Planner& planner, int32_t threads);

// Those of them that are tiles for a GPU, which convolution has too.
std::vector<Choice> tiled_choices(const Outline& product, const Planner& planner);

// Those of them that are for a CPU.
std::vector<Choice> cpu_choices(const Outline& product, int32_t threads);

// Names the product's class in the tuning tables: "nt 128x1024x4096".
void classify(const Outline& product, Planner& planner, int32_t threads);

}  // namespace autokernel::ops::gemm
