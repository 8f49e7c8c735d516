#include "src/ops/block_matmul/tiles.h"

#include "src/ops/block_matmul/unpacked.h"

namespace autokernel::ops {
namespace {

// The best comes first.
std::vector<const char*> variants_for(const Blocks& blocks, int64_t rows, int64_t units) {
  const int64_t columns = blocks.rows, row_bytes = blocks.count * blocks.weights.shape[2];
  const auto tiles = [&](int64_t height, int64_t width) {
    return divide_up(rows, height) * divide_up(columns, width);
  };
  std::vector<const char*> variants{"wide_wgmma",   "wide_mma",          "short_stream",
                                    "deep_stream",  "broad_stream",      "light_broad_stream",
                                    "tall_stream",  "light_tall_stream", "deep_tall_stream",
                                    "turing_stream"};
  if (rows > 32 && 2 * tiles(128, 128) >= units) return variants;
  // The narrow tiles fill the device sooner, and the broad ones read the input less often. A
  // multiprocessor holds 16 of their warps, and one wave of blocks is quicker than two.
  const bool are_many = tiles(rows <= 8 ? 8 : 16, 32) > 2 * units,
             are_few = tiles(16, 32) <= units && row_bytes >= 2048;
  const char* best = row_bytes < 1024            ? "short_stream"
                     : tiles(8, 16) <= 2 * units ? "deep_stream"
                     : rows <= 8 ? (are_many ? "light_broad_stream" : "broad_stream")
                     : are_many  ? "light_tall_stream"
                     : are_few   ? "deep_tall_stream"
                                 : "tall_stream";
  variants.insert(variants.begin(), best);
  return variants;
}

}  // namespace

bool launch_in_tiles(Planner& planner, Launch launch, const Blocks& blocks, int64_t rows) {
  constexpr int64_t kRun = 32;
  const Tensor& weights = blocks.weights;
  // bf16 is too short for a 4-bit weight's zero point of a whole byte.
  const bool has_wide_zeros = blocks.bits == 4 && blocks.zero_points &&
                              blocks.zero_points->shape[1] != divide_up(blocks.count, 2);
  if (blocks.size < kRun || (has_wide_zeros && same_type(blocks.scales.dtype, AK_BF16)) ||
      weights.strides[2] != 1 || (blocks.count > 1 && weights.strides[1] != weights.shape[2]))
    return false;
  int shift = 0;
  while (kRun << shift < blocks.size) ++shift;
  launch
      .bind("bytes", View(blocks.place)
                         .dimension(blocks.count * weights.shape[2], 1)
                         .dimension(blocks.rows, weights.strides[0]))
      .set("block_shift", shift);
  launch.types = type_name(blocks.scales.dtype);

  // Hopper's memory is quick beside its tiles, and Turing has no wide tiles that unpack.
  const int capability = planner.capability();
  const bool unpacks_first = rows > (capability == 90 ? 128 : capability == 75 ? 48 : 1024);
  if (unpacks_first && launch_on_unpacked(planner, launch, blocks)) return true;
  const std::vector<const char*> variants = variants_for(blocks, rows, planner.parallelism());
  return std::any_of(variants.begin(), variants.end(),
                     [&](const char* variant) {
                       return planner.try_launch(concat(variant, blocks.bits).c_str(), launch);
                     }) ||
         (!unpacks_first && launch_on_unpacked(planner, launch, blocks));
}

}  // namespace autokernel::ops
