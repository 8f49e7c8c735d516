// What a kernel asks of its buffers. The runtime offers a call to a kernel only if it meets these
// constraints, so they are stated here and nowhere else.
#pragma once

#include <vector>

#include "Halide.h"

namespace autokernel::schedules {

using Buffers = std::vector<Halide::OutputImageParam>;

// Starts at index 0, with any strides.
void any_strides(const Buffers& buffers);

// Starts on a boundary that suits a GPU's widest access.
void aligned_start(const Buffers& buffers);

// Dimension `axis` is dense, and consists of whole aligned vectors of `lanes` elements.
void whole_vectors(Halide::OutputImageParam buffer, int axis, int lanes);

// `index`, or if that is outside 0 to `extent`, an index in the nearest group of `lanes` elements.
// `extent` is a multiple of `lanes`. Unlike clamp(), it keeps a vector's lanes together.
Halide::Expr clamp_vector(const Halide::Expr& index, const Halide::Expr& extent, int lanes);

// Tells Halide that dimensions from `first` on hold one point, which it cannot see through a fuse.
void single_point(Halide::Func func, int first);

// `source` with dimension 0 cut into panels: (column within panel, dimension 1, panel, rest...).
Halide::Func in_panels(const Halide::Func& source, int width, const std::string& name);

}  // namespace autokernel::schedules
