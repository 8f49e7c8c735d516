// Choosing among the tiled kernels of gemm and conv.
#pragma once

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

// A matmul as the kernels see it.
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
  int64_t padded_k = 0;  // For the copy engine, if it is more than k.
};

// Whether AVX-512's tiles of 64 columns would be half empty too often.
inline bool suits_narrow_tiles(int64_t columns) {
  return columns < 256 && (columns + 31) / 32 % 2 == 1;
}

// The most terms that a kernel may add in one running sum, whose error grows with them. Factors of
// 11 bits or fewer hide the error of a longer one.
inline int64_t deepest_plain_sum(bool has_narrow_factors = false) {
  return has_narrow_factors ? 65536 : contract::kDeepestPlainSum;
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
  bool uses_wgmma = false;
};

// A GPU's tiled variants among `kernels` that have these types and factors, the fastest first. The
// runtime turns down those that do not fit the device or the operands' alignment.
std::vector<Choice> tiled_choices(const Outline& product, const ak_kernel_list& kernels,
                                  std::string_view types, std::string_view factors,
                                  const Planner& planner);

}  // namespace autokernel::ops
