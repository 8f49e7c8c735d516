#pragma once

#include "autokernel/op.hpp"

namespace autokernel::ops {

// A table has an entry for every value of the input's type, once or for each channel.
inline void check_table_shape(const ak_tensor& table, const ak_tensor& input, int64_t channels) {
  const int64_t entries = int64_t{1} << input.dtype.bits;
  const Shape shape = shape_of(table);
  if (shape != Shape{entries} && shape != Shape{1, entries} && shape != Shape{channels, entries}) {
    reject("table has shape ", shape_text(table), "; expected (", entries, "), or ",
           shape_text(Shape{channels, entries}), " for one table per channel");
  }
}

// A view with the table's entries as its first dimension.
inline View table_entries(int32_t operand, const ak_tensor& table) {
  return View(operand).dimension(table.shape[table.rank - 1], table.strides[table.rank - 1]);
}

// 0 when all channels share one table.
inline int64_t channel_stride(const ak_tensor& table) {
  return table.rank == 2 ? table.strides[0] : 0;
}

}  // namespace autokernel::ops
