// Planning for the kernels of schedules/ops/dots.h.
#pragma once

#include "src/ops/shared/window.h"

namespace autokernel::ops {

// Weights in panels of words, and then an i32 for each column.
struct WordPanels {
  // For a convolution's weights, whose packed elements have `bytes`.
  static WordPanels of_filters(const ak_tensor& weights, int64_t groups, int64_t dilation,
                               int64_t bytes);

  // A layout tag that tells those apart.
  static uint32_t layout_for(const ak_tensor& weights, int64_t groups, int64_t dilation);

  // As they lie in operand `place`, for `uses` groups: one may serve for all.
  View view(int32_t place, int64_t uses) const;

  // The same for a kernel that reads them. It wants the words' stride, which one word would lack.
  View reading(int32_t place, int64_t uses) const {
    View whole = view(place, uses);
    whole.extents[2] = std::max<int64_t>(words(), 2);
    return whole;
  }

  // Refuses one that is too large.
  Tensor storage(uint32_t layout) const;

  // A launch that packs `weights`, (channel, x, y, column, group), into `place`.
  Launch packing(const char* types, const Planner& planner, const View& weights,
                 int32_t place) const;

  int64_t words() const {
    const int64_t used = std::max<int64_t>(runs * divide_up(run * bytes, contract::kWordBytes), 1);
    // AMX reads whole tiles, and a float from elsewhere could be a NaN.
    return bytes == 1 ? used : divide_up(used, 16) * 16;
  }
  int64_t count() const { return divide_up(columns, contract::kPanelWidth); }
  int64_t panel_bytes() const { return words() * contract::kLineBytes; }

  // AMX reads a panel in whole tiles.
  static constexpr int64_t kSlackBytes = int64_t{16} * contract::kLineBytes;

  int64_t run, runs;  // As in Runs.
  int64_t columns, groups;
  int64_t bytes = 1;
};

// The variants for dot products in vectors, and in AMX's or i8mm's tiles.
struct DotVariants {
  const char* vectors;
  const char* tiles;
};

// Sets the tasks' sizes, and launches the kernel that suits them. A row's input is `row_bytes`.
void launch_dots(Planner& planner, Launch launch, DotVariants variants, const WordPanels& panels,
                 int64_t rows, int64_t batches, int64_t row_bytes);

// A convolution's images. The input is operand 0.
struct DotImages {
  // Binds them, and launches.
  void launch(Planner& planner, Launch launch, DotVariants variants,
              const WordPanels& panels) const;

  Tensor input;
  Slide down, across;
  int32_t residual_place, output_place;
  Tensor residual, output;
};

}  // namespace autokernel::ops
