#include "src/ops/shared/dots.h"

namespace autokernel::ops {
namespace {

bool has_gaps(const ak_tensor& weights, int64_t dilation) {
  return dilation != 1 && weights.shape[3] > 1;
}

// A window of one pixel is given only those that it reads, so that no others are staged.
void skip_unread(Tensor& input, Slide& slide, int axis) {
  if (slide.size > 1) return;
  slide.dilation = 1;
  if (slide.before + slide.after > 0) return;
  input = input.sliced(axis, 0, slide.outputs, std::exchange(slide.stride, 1));
  slide.inputs = slide.outputs;
}

// (element, piece, y, image, group)
View lines_view(const Tensor& input, int64_t groups) {
  const int64_t channels = input.shape[1] / groups;
  View view = image_view(0, input).dimension(groups, channels * input.strides[1]);
  view.extents[0] = channels;
  if (channels == 1) view.strides[0] = view.strides[1];
  if (view.strides[1] == channels * view.strides[0])
    view.extents[0] *= std::exchange(view.extents[1], 1);
  return view;
}

}  // namespace

WordPanels WordPanels::of_filters(const ak_tensor& weights, int64_t groups, int64_t dilation,
                                  int64_t bytes) {
  const int64_t together = has_gaps(weights, dilation) ? 1 : weights.shape[3];
  return {weights.shape[1] * together, weights.shape[2] * weights.shape[3] / together,
          weights.shape[0] / groups, groups, bytes};
}

uint32_t WordPanels::layout_for(const ak_tensor& weights, int64_t groups, int64_t dilation) {
  return (1U << 31) + 2 * static_cast<uint32_t>(groups % (1 << 30)) +
         (has_gaps(weights, dilation) ? 1 : 0);
}

View WordPanels::view(int32_t place, int64_t uses) const {
  const int64_t terms = contract::kWordBytes / bytes, panel = panel_bytes() / bytes;
  return View(place)
      .dimension(terms, 1)
      .dimension(contract::kPanelWidth, terms)
      .dimension(words(), contract::kLineBytes / bytes)
      .dimension(count(), panel)
      .dimension(uses, groups > 1 ? count() * panel : 0);
}

Tensor WordPanels::storage(uint32_t layout) const {
  const double size = static_cast<double>(groups * count()) *
                          static_cast<double>(panel_bytes() + contract::kLineBytes) +
                      kSlackBytes;
  if (size > AK_MAX_ELEMENTS)
    fail(AK_TOO_LARGE, "weights, padded to whole panels, is past the limit of ", AK_MAX_ELEMENTS,
         " bytes");
  Tensor packed(nullptr, AK_U8, {static_cast<int64_t>(size)});
  packed.layout = layout;
  return packed;
}

Launch WordPanels::packing(const char* types, const Planner& planner, const View& weights,
                           int32_t place) const {
  Launch launch{types, {}, {}, planner.threads_for(static_cast<double>(storage(0).shape[0]), 64e3)};
  launch.prepares = place == AK_VIEW_TEMPORARY;
  return launch.bind("weights", weights)
      .bind("panels", view(place, groups))
      .set("run", run)
      .set("depth", run * runs);
}

void launch_dots(Planner& planner, Launch launch, DotVariants variants, const WordPanels& panels,
                 int64_t rows, int64_t batches, int64_t row_bytes) {
  constexpr double kWorkPerThread = 400e3;
  constexpr int64_t kTaskBytes = 128 << 10, kMostRows = 512;
  const int64_t depth = panels.words() * contract::kWordBytes;
  launch.threads =
      planner.threads_for(static_cast<double>(rows * batches) *
                              static_cast<double>(panels.columns) * static_cast<double>(depth + 32),
                          kWorkPerThread);
  // Some of many threads are late, and the others can then take over their second tasks.
  const int64_t tasks = launch.threads < 4 ? launch.threads : 2 * launch.threads;
  const auto cut = [&](int64_t staged_bytes, int64_t strip, int64_t tile) {
    const int64_t most =
        std::clamp<int64_t>(kTaskBytes / std::max<int64_t>(staged_bytes, 1), 64, kMostRows);
    const int64_t fewest = divide_up(rows, most);
    double least = HUGE_VAL;
    // Each task stages its rows and fetches its columns, which cost as much as so many more.
    for (int64_t across = 1;
         across <= std::min<int64_t>(2 * tasks - 1, divide_up(panels.columns, tile)); ++across) {
      const int64_t wanted =
          divide_up(divide_up(fewest * across * batches, tasks) * tasks, across * batches);
      const int64_t height = divide_up(rows, wanted * strip) * strip,
                    width = divide_up(panels.columns, across * tile) * tile;
      const int64_t each =
          divide_up(divide_up(rows, height) * divide_up(panels.columns, width) * batches, tasks);
      const int64_t staging = 1 + 2 * strip * staged_bytes / depth;
      const double time = static_cast<double>(each) *
                          static_cast<double>(std::min(height, rows) + strip) *
                          static_cast<double>(width + staging);
      if (time < least) launch.set("task_rows", height).set("task_columns", width);
      least = std::min(least, time);
    }
    return launch;
  };
  // A tile of AMX is too large for a few rows or a short sum.
  constexpr int64_t kLargeTile = 32;
  if (rows >= 4 && depth >= 24 &&
      planner.try_launch(variants.tiles, cut(depth, kLargeTile, kLargeTile)))
    return;
  planner.launch({variants.vectors, variants.tiles},
                 cut(row_bytes, contract::kTileRows, contract::kTileColumns));
}

void DotImages::launch(Planner& planner, Launch launch, DotVariants variants,
                       const WordPanels& panels) const {
  Tensor read = input;
  Slide rows = down, columns = across;
  skip_unread(read, rows, 2);
  skip_unread(read, columns, 3);
  const int64_t channels = input.shape[1] / panels.groups, width = across.outputs;
  const auto continues = [&](const Tensor& tensor) {
    return tensor.strides[2] == width * tensor.strides[3];
  };
  const bool lines_merge = width == 1 || (continues(output) && continues(residual));
  const int64_t lines = lines_merge ? 1 : down.outputs, pixels = width * down.outputs / lines;
  const auto result_view = [&](int32_t place, const Tensor& tensor) {
    return View(place)
        .dimension(panels.columns, tensor.strides[1])
        .dimension(pixels, tensor.strides[width == 1 ? 2 : 3])
        .dimension(lines, tensor.strides[2])
        .dimension(tensor.shape[0], tensor.strides[0])
        .dimension(panels.groups, panels.columns * tensor.strides[1]);
  };
  launch.bind("input", lines_view(read, panels.groups))
      .bind("residual", result_view(residual_place, residual))
      .bind("output", result_view(output_place, output));
  describe_window(launch, columns, rows);
  // Runs are read in whole cache lines. An odd number of those spreads the lines over the cache's
  // sets.
  const int64_t unit = contract::kLineBytes / panels.bytes;
  const int64_t length =
      ((divide_up((int64_t{columns.inputs} + columns.before + columns.after) * channels, unit) +
        1) |
       1) *
      unit;
  if (static_cast<double>(length) * (static_cast<double>(rows.inputs) + rows.before + rows.after) >
      AK_MAX_ELEMENTS)
    fail(AK_TOO_LARGE, "input, with its padding, is past the limit of ", AK_MAX_ELEMENTS,
         " elements");
  launch.set("channels", channels).set("width", width).set("line_length", length);
  launch.set("is_padded", across.before + across.after > 0 || down.before + down.after > 0);
  launch_dots(planner, launch, variants, panels, pixels, lines * output.shape[0] * panels.groups,
              length * panels.bytes * rows.stride / width);
}

}  // namespace autokernel::ops
