#pragma once

#include "src/graph/plan/ops/epilogue.h"

namespace autokernel::graph {

// The first `count` of a kernel op's attributes, and then the graph's own.
std::vector<ak_attribute> window_attributes(const ak_op* op, int count,
                                            const std::vector<ak_attribute>& own);

// For a convolution of any types.
void check_filters(Outline& outline, DLDataType result, int rank = 4);
void infer_conv(Query& query);
void set_filter_window(Call& call, const Query& query);

// Signals of 3 axes are images of one row. Other shapes stay.
Dims as_images(const Dims& shape);
Ref as_images(const Ref& tensor);

Ref for_windows(const Site& site);

// Multiplies the channels at each point of `x` by `matrix`, which may differ between images.
void convolve_points(Builder& build, const Epilogue& epilogue, const Ref& x, const Ref& matrix,
                     const Ref& images);

// Whether a conv node with such weights gives one signal, which it does from weights that are not
// packed.
bool is_one_filter(const Node& node, const Dims& weights, const Target& target);

// A convolution of images, for some rows of its result. `x` has just the rows that those read.
struct Rows {
  int64_t first, count;
};
bool has_bands(const Query& conv);  // Each row of the result reads some row.
Rows rows_read(const Query& conv, const Rows& written);
void convolve_band(const Site& conv, const Epilogue& epilogue, const Ref& x, const Ref& result,
                   int64_t first_row);

// Whether a conv node with such weights is a matmul of its pixels, whatever the image's size.
bool is_pointwise(const Node& node, const Dims& weights);

// Those of conv's attributes that its packed weights depend on.
std::vector<ak_attribute> packing_attributes(const Node& node, const Dims& weights,
                                             const Target& target);

// More than from weights of 16 bits.
bool gains_much_from_winograd(const Node& node, const Dims& weights, const Target& target);

}  // namespace autokernel::graph
