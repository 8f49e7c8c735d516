#include "src/ops/block_matmul/cpu.h"

#include "src/ops/shared/block_tasks.h"

namespace autokernel::ops {
namespace {

constexpr int64_t kLargeTile = 32;
constexpr int64_t kMostSingleRows = 2;

const Launch& in_tasks(Launch& launch, const Planner& planner, const Blocks& blocks, int64_t rows,
                       const TaskCosts& costs) {
  constexpr int64_t kFetchRows = 8;
  launch.threads = planner.threads_for(static_cast<double>((rows + kFetchRows) * blocks.rows) *
                                           static_cast<double>(blocks.count * blocks.size),
                                       600e3);
  return with_tasks(launch, rows, blocks.rows, costs);
}

bool try_vectors(Planner& planner, Launch& launch, const Blocks& blocks, int64_t rows,
                 const char* prefix, TaskCosts costs) {
  const auto has = [&](bool one_row) {
    TaskCosts own = costs;
    if (one_row) own.strip = 1;
    return planner.try_launch(concat(prefix, one_row ? "row" : "rows", blocks.bits).c_str(),
                              in_tasks(launch, planner, blocks, rows, own));
  };
  return has(rows <= kMostSingleRows) || has(rows > kMostSingleRows);
}

}  // namespace

void launch_in_f32(Planner& planner, Launch launch, const Blocks& blocks, int64_t rows) {
  // The tasks' input stays in the second-level cache.
  const int64_t most = std::clamp<int64_t>((96 << 10) / (blocks.count * blocks.size), 96, 192);
  if (!try_vectors(planner, launch, blocks, rows, "",
                   {most, contract::kTileRows, contract::kTileColumns, 6, 16}))
    Planner::give_up();
}

bool launch_in_int8(Planner& planner, Launch launch, const Blocks& blocks, const View& input,
                    int64_t used) {
  constexpr int64_t kFewestTileRows = 12, kLine = contract::kLineBytes;
  const int64_t rows = input.extents[1], depth = blocks.count * blocks.size;
  // Kernels read whole strips. Odd numbers of lines spread them over the cache's sets.
  const int64_t padded = rows <= kMostSingleRows
                             ? rows
                             : std::max(rounded_up(rows, contract::kTileRows),
                                        rounded_up(rows, rows < kFewestTileRows ? 4 : kLargeTile));
  const int64_t row_bytes = (divide_up(depth, kLine) | 1) * kLine;
  const int64_t factor_bytes =
      rows <= kMostSingleRows ? 8 * rows : (divide_up(8 * padded, kLine) | 1) * kLine;
  const int64_t start = rounded_up(used, kLine), middle = start + padded * row_bytes;
  if (middle + blocks.count * factor_bytes > AK_MAX_ELEMENTS) return false;
  View bytes(AK_VIEW_TEMPORARY), words = bytes, factors = bytes;
  bytes.offset = start, words.offset = start / 4, factors.offset = middle / 4;
  bytes.dimension(contract::kSmallestBlock, 1)
      .dimension(blocks.size / contract::kSmallestBlock, contract::kSmallestBlock)
      .dimension(blocks.count, blocks.size)
      .dimension(padded, row_bytes);
  factors.dimension(2, 1).dimension(padded, 2).dimension(blocks.count, factor_bytes / 4);

  Launch quantizing = launch;
  quantizing.prepares = true;
  quantizing.threads = planner.threads_for(static_cast<double>(rows * depth), 10e3);
  if (!planner.try_launch(
          "pack_input",
          quantizing.bind("bytes", bytes).bind("factors", factors).set("bits", blocks.bits)))
    return false;

  launch.bind("input", words.dimension(depth / 4, 1).dimension(padded, row_bytes / 4))
      .bind("factors", factors);
  const int64_t most = std::clamp<int64_t>((256 << 10) / depth, 64, 128);
  if (rows >= kFewestTileRows &&
      planner.try_launch(
          concat("int8_tiles", blocks.bits).c_str(),
          in_tasks(launch, planner, blocks, rows, {most, kLargeTile, kLargeTile, 16, 16})))
    return true;
  return try_vectors(planner, launch, blocks, rows, "int8_",
                     {most, contract::kTileRows, contract::kTileColumns, 8, 8});
}

}  // namespace autokernel::ops
