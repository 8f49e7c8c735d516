#include "src/ops/block_matmul/tiles.h"

namespace autokernel::ops {

bool launch_in_tiles(Planner& planner, Launch launch, const Blocks& blocks, int64_t rows) {
  constexpr int64_t kRun = 32, kFewRows = 16, kSlicedRows = 64, kTileColumns = 64, kWideSide = 128,
                    kLeastSliceDepth = 1024;
  const Tensor& weights = blocks.weights;
  // bf16 is too short for a 4-bit weight's zero point of a whole byte.
  const bool has_wide_zeros = blocks.bits == 4 && blocks.zero_points &&
                              blocks.zero_points->shape[1] != divide_up(blocks.count, 2);
  if (blocks.size < kRun || (has_wide_zeros && same_type(blocks.scales.dtype, AK_BF16)) ||
      weights.strides[2] != 1 || (blocks.count > 1 && weights.strides[1] != weights.shape[2]))
    return false;
  int shift = 0;
  while (kRun << shift < blocks.size) ++shift;
  blocks.describe(launch);
  launch
      .bind("bytes", View(blocks.place)
                         .dimension(blocks.count * weights.shape[2], 1)
                         .dimension(blocks.rows, weights.strides[0]))
      .set("block_shift", shift);

  // Few rows leave the weights' stream as the work, which needs two blocks on each multiprocessor.
  const int64_t tiles = divide_up(blocks.rows, kTileColumns) * divide_up(rows, kFewRows);
  const int64_t slices = std::min(3 * int64_t{planner.parallelism()} / tiles,
                                  blocks.count * blocks.size / kLeastSliceDepth);
  const int64_t wide_tiles = divide_up(blocks.rows, kWideSide) * divide_up(rows, kWideSide);
  std::vector<const char*> variants{"mma", "sliced_mma", "wide_wgmma", "wide_mma"};
  if (rows <= kSlicedRows && slices > 1) {
    std::swap(variants[0], variants[1]);
  } else if (rows > 2 * kFewRows && 2 * wide_tiles >= planner.parallelism()) {
    std::rotate(variants.begin(), variants.begin() + 2, variants.end());
  }
  launch.set("slices", std::max<int64_t>(slices, 2));
  return std::any_of(variants.begin(), variants.end(), [&](const char* variant) {
    return planner.try_launch(concat(variant, blocks.bits).c_str(), launch);
  });
}

}  // namespace autokernel::ops
