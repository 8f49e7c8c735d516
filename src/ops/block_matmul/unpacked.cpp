#include "src/ops/block_matmul/unpacked.h"

#include "schemas/block_matmul.h"
#include "src/ops/shared/tiles.h"

namespace autokernel::ops {
namespace {

// Wider weights take several turns.
constexpr int64_t kMostUnpacked = 64 << 20, kTileColumns = 256;

ak_view view_named(const Launch& launch, std::string_view name) {
  const auto found = std::find(launch.view_names.begin(), launch.view_names.end(), name);
  return launch.views[found - launch.view_names.begin()];
}

Launch for_columns(Launch launch, int64_t first, int64_t count) {
  for (size_t i = 0; i < launch.views.size(); ++i) {
    const std::string_view name = launch.view_names[i];
    if (name == "input" || name == "weights") continue;
    const bool is_stored = name == "bytes" || name == "narrow_scales" || name == "zero_points";
    launch.views[i].offset += first * launch.views[i].strides[is_stored ? 1 : 0];
    launch.views[i].extents[is_stored ? 1 : 0] = count;
  }
  return launch;
}

bool take_turn(Planner& planner, Launch launch, int bits) {
  const ak_view input = view_named(launch, "input"), output = view_named(launch, "output");
  const int64_t depth = input.extents[0], rows = input.extents[1], columns = output.extents[0];
  Launch unpacking = launch;
  unpacking.prepares = true;
  unpacking.bind("output", View(AK_VIEW_TEMPORARY).dimension(depth, 1).dimension(columns, depth));
  if (!planner.try_launch(concat("unpack", bits).c_str(), unpacking)) return false;

  launch.bind("a", input)
      .bind("b", View(AK_VIEW_TEMPORARY).dimension(columns, depth).dimension(depth, 1))
      .bind("c_before", output)
      .bind("row_bias", View(AK_VIEW_UNUSED).dimension(rows, 0))
      .bind("c", output);
  launch.set("alpha", 1.0F).set("beta", 0.0F).set("has_row_bias", false);
  launch.set("row_tasks", 1)
      .set("column_tasks", 1)
      .set("slices", 1)
      .set("units", planner.parallelism());
  const Outline product{rows, columns, depth, 1, 16, true, true, false, false, 0};
  const std::vector<Choice> choices =
      tiled_choices(product, ak_block_matmul_kernels, launch.types, "", planner);
  return std::any_of(choices.begin(), choices.end(), [&](const Choice& choice) {
    return planner.try_launch(choice.variant.c_str(), launch);
  });
}

}  // namespace

bool launch_on_unpacked(Planner& planner, const Launch& launch, const Blocks& blocks) {
  const int64_t depth = view_named(launch, "input").extents[0];
  if (depth > deepest_plain_sum(true)) return false;
  const int64_t turns = divide_up(blocks.rows, kMostUnpacked / depth / kTileColumns * kTileColumns);
  const int64_t width = divide_up(blocks.rows, turns * kTileColumns) * kTileColumns;
  for (int64_t first = 0; first < blocks.rows; first += width) {
    // The ragged end goes first, as only it may be refused.
    const int64_t start = (blocks.rows - 1 - first) / width * width;
    if (take_turn(planner, for_columns(launch, start, std::min(width, blocks.rows - start)),
                  blocks.bits))
      continue;
    if (first > 0) Planner::give_up();
    return false;
  }
  return true;
}

}  // namespace autokernel::ops
