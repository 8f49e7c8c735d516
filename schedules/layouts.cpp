#include "schedules/layouts.h"

#include "schedules/elements.h"

namespace autokernel::schedules {

using Halide::Expr;

void any_strides(const Buffers& buffers) {
  for (Halide::OutputImageParam buffer : buffers) {
    for (int axis = 0; axis < buffer.dimensions(); ++axis) {
      buffer.dim(axis).set_min(0).set_stride(Expr());
    }
  }
}

void aligned_start(const Buffers& buffers) {
  for (Halide::OutputImageParam buffer : buffers) buffer.set_host_alignment(16);
}

void whole_vectors(Halide::OutputImageParam buffer, int axis, int lanes) {
  aligned_start({buffer});
  buffer.dim(axis).set_stride(1).set_extent(buffer.dim(axis).extent() / lanes * lanes);
  for (int other = 0; other < buffer.dimensions(); ++other) {
    if (other != axis) buffer.dim(other).set_stride(buffer.dim(other).stride() / lanes * lanes);
  }
}

Expr clamp_vector(const Expr& index, const Expr& extent, int lanes) {
  return clamp(index / lanes * lanes, 0, extent - lanes) + index % lanes;
}

void single_point(Halide::Func func, int first) {
  for (int axis = first; axis < func.dimensions(); ++axis) func.bound_extent(func.args()[axis], 1);
}

Halide::Func in_panels(const Halide::Func& source, int width, const std::string& name) {
  const std::vector<Halide::Var> at = coordinates(source.dimensions() + 1);
  std::vector<Expr> from{at[2] * width + at[0], at[1]};
  from.insert(from.end(), at.begin() + 3, at.end());
  Halide::Func panels(name);
  panels(at) = source(from);
  return panels;
}

}  // namespace autokernel::schedules
