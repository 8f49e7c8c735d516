#include "src/ops/shared/elementwise.h"

namespace autokernel::ops {
namespace {

// A thread pays for itself from about this much output on.
constexpr double kBytesPerThread = 64 * 1024;

// Whether GPU threads can each take 16 aligned bytes of every row.
bool has_wide_rows(const std::vector<Axis>& axes, std::initializer_list<size_t> tensors,
                   int64_t lanes) {
  return axes[0].extent >= lanes && std::all_of(tensors.begin(), tensors.end(), [&](size_t which) {
           const auto keeps_alignment = [&](const Axis& axis) {
             return axis.strides[which] % lanes == 0;
           };
           return axes[0].strides[which] == 0 ||
                  (axes[0].strides[which] == 1 &&
                   std::all_of(axes.begin() + 1, axes.end(), keeps_alignment));
         });
}

}  // namespace

std::vector<Axis> in_loop_order(std::vector<Axis> axes, const Planner& planner) {
  axes.resize(std::max<size_t>(axes.size(), 2));
  // A loop over a pixel's channels is all overhead on the CPU.
  const auto longer =
      std::find_if(axes.begin(), axes.end(), [](const Axis& axis) { return axis.extent > 4; });
  if (planner.on_cpu() && longer != axes.end()) std::rotate(axes.begin(), longer, longer + 1);
  return axes;
}

std::vector<Axis> elementwise_axes(std::initializer_list<const ak_tensor*> tensors,
                                   const Planner& planner) {
  return in_loop_order(merged_axes(tensors, (*tensors.begin())->rank), planner);
}

void launch_elementwise(Planner& planner, Launch launch, const std::vector<Axis>& axes,
                        std::initializer_list<size_t> streamed, int64_t element_bytes) {
  auto bytes = static_cast<double>(element_bytes);
  for (const Axis& axis : axes) bytes *= static_cast<double>(axis.extent);
  launch.threads = planner.threads_for(bytes, kBytesPerThread);
  if (planner.on_cpu() || has_wide_rows(axes, streamed, 16 / element_bytes)) {
    planner.launch({"rows", "strided", "any_rank"}, launch);
  } else {
    planner.launch({"strided", "rows", "any_rank"}, launch);
  }
}

std::vector<Tensor> elementwise_samples() {
  const auto dense = [](const Shape& shape) { return Samples::dense(AK_U8, shape); };
  return {dense({}),
          dense({9}),
          dense({70001}),
          dense({5, 3, 160}).sliced(2, 0, 144),
          dense({3, 131, 3}).sliced(1, 1, 129),
          dense({70, 67}).transposed(0, 1),
          dense({4, 100}).sliced(1, 99, 50, -2),
          dense({4, 4, 4, 4, 3, 4, 80})
              .sliced(1, 0, 2)
              .sliced(3, 1, 2)
              .sliced(5, 0, 3)
              .sliced(6, 0, 70)};
}

Tensor retyped(Tensor layout, DLDataType type) {
  layout.byte_offset = layout.byte_offset / element_bytes(layout) * (type.bits / 8);
  layout.dtype = type;
  return layout;
}

}  // namespace autokernel::ops
