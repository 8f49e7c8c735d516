// quantized_matmul on a GPU, whose tiles read rows of bytes along K.
#pragma once

#include "src/ops/shared/block_tasks.h"

namespace autokernel::ops {

// A factor as generators/byte_rows.cpp leaves it: the padded rows, and then their sums.
struct ByteRows {
  static constexpr int64_t kVector = 16;

  int64_t width() const { return rounded_up(std::max<int64_t>(depth, 1), kVector); }
  int64_t bytes() const { return rounded_up((width() + 4) * count * batches, kVector); }

  // (k, row, batch) and (row, batch), for `uses` batches: one may serve for all.
  View rows(int64_t uses) const;
  View sums(int64_t uses) const;

  // Plans the launch that makes them from `source`, of `type`.
  void fill(Planner& planner, const View& source, DLDataType type, DLDataType wanted) const;

  int64_t depth, count, batches;
  int32_t place;
  int64_t start = 0;  // In bytes.
};

struct ByteFactor {
  View view;  // (k, row or column, batch), as the caller gave it.
  DLDataType type;
  bool has_zero_points;
};

// `launch` has all but its factors. `packed` is null unless the weights are.
void launch_byte_tiles(Planner& planner, Launch launch, int64_t depth, const ByteFactor& input,
                       const ByteFactor& weights, const ByteRows* packed);

}  // namespace autokernel::ops
