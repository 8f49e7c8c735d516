// Tasks for a CPU's matmul by block-quantised weights.
#pragma once

#include <numeric>

#include "src/ops/shared/loops.h"

namespace autokernel::ops {

inline int64_t rounded_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }

// A task has at most `most` rows, in strips of `strip`. Unpacking a weight costs as much as
// `unpacking` rows, and fetching a row's element as much as `fetching` columns.
struct TaskCosts {
  int64_t most, strip, tile, unpacking, fetching;
};

// Sets the size that lets the launch's threads finish soonest.
inline Launch& with_tasks(Launch& launch, int64_t rows, int64_t columns, const TaskCosts& costs) {
  int64_t least = INT64_MAX;
  for (int64_t down = divide_up(rows, costs.most), last = down + launch.threads; down < last;
       ++down) {
    const int64_t across = launch.threads / std::gcd<int64_t>(launch.threads, down);
    const int64_t height = rounded_up(divide_up(rows, down), costs.strip),
                  width = rounded_up(divide_up(columns, across), costs.tile);
    const int64_t each =
        divide_up(divide_up(rows, height) * divide_up(columns, width), launch.threads);
    const int64_t time = each * (height + costs.unpacking) * (width + costs.fetching);
    if (time < least) launch.set("task_rows", height).set("task_columns", width);
    least = std::min(least, time);
  }
  return launch;
}

}  // namespace autokernel::ops
