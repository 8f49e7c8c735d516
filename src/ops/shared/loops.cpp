#include "src/ops/shared/loops.h"

#include "src/ops/shared/elementwise.h"

namespace autokernel::ops {
namespace {

// A thread pays for itself from about this many additions of streamed elements on.
constexpr double kWorkPerThread = 24 * 1024;

}  // namespace

void for_each_part(std::vector<Axis> axes, size_t rank,
                   const std::function<void(const std::vector<Axis>&, const Offsets&)>& launch) {
  std::vector<Axis> outer;
  Index extents{};
  while (axes.size() > rank) {
    const auto shortest =
        std::min_element(axes.begin() + 1, axes.end(),
                         [](const Axis& a, const Axis& b) { return a.extent < b.extent; });
    extents[outer.size()] = shortest->extent;
    outer.push_back(*shortest);
    axes.erase(shortest);
  }
  axes.resize(rank);
  for_each_index(extents.data(), static_cast<int>(outer.size()), [&](const Index& index) {
    Offsets offsets{};
    for (size_t axis = 0; axis < outer.size(); ++axis) {
      for (size_t i = 0; i < offsets.size(); ++i)
        offsets[i] += index[axis] * outer[axis].strides[i];
    }
    launch(axes, offsets);
  });
}

void for_each_matrix(std::initializer_list<std::pair<int32_t, const ak_tensor*>> operands,
                     const std::function<void(const std::vector<View>&)>& launch) {
  std::vector<const ak_tensor*> tensors;
  tensors.reserve(operands.size());
  for (const auto& [place, tensor] : operands) tensors.push_back(tensor);
  const int last = tensors.back()->rank - 1;
  std::vector<Axis> all = merged_axes(tensors, last);
  std::stable_sort(all.begin(), all.end(),
                   [](const Axis& a, const Axis& b) { return a.extent > b.extent; });
  for_each_part(all, 1, [&](const std::vector<Axis>& rows, const Offsets& offsets) {
    std::vector<View> matrices;
    matrices.reserve(operands.size());
    for (const auto& [place, tensor] : operands) {
      const size_t which = matrices.size();
      View& matrix = matrices.emplace_back(place);
      matrix.dimension(tensor->shape[last], tensor->strides[last]).dimensions(rows, which);
      matrix.offset = offsets[which];
    }
    launch(matrices);
  });
}

View view_of(int32_t place, const std::vector<Axis>& axes, const Offsets& offsets, size_t which) {
  View view = View(place).dimensions(axes, which);
  view.offset = offsets[which];
  return view;
}

double points_in(const std::vector<Axis>& axes) {
  double count = 1;
  for (const Axis& axis : axes) count *= static_cast<double>(axis.extent);
  return count;
}

Stream::Stream(int32_t operand, const ak_tensor& whole, int64_t word)
    : place(operand), tensor(whole), offset(word) {
  for (int axis = 0; axis < tensor.rank; ++axis) tensor.strides[axis] *= words_in(whole.dtype);
}

void require_indices(Planner& planner, int32_t place, const ak_tensor& indices, int64_t extent,
                     const char* types) {
  if (planner.require_indices(place, extent)) return;
  const Tensor words = Stream(place, indices).tensor;
  const int last_word = words_in(indices.dtype) - 1;
  for_each_part(merged_axes({&words}, words.rank), 3,
                [&](const std::vector<Axis>& axes, const Offsets& offsets) {
                  const View low = view_of(place, axes, offsets, 0);
                  View high = low;
                  high.offset += last_word;
                  Launch launch{types, {low, high, View(AK_VIEW_INDEX_FAULT).dimension(4, 1)}};
                  planner.launch({"check"},
                                 launch.set("has_high_words", last_word).set("extent", extent));
                });
}

const char* bits_name(const char* name, const ak_tensor& tensor) {
  if (tensor.dtype.bits > 64)
    reject(name, " has type ", type_name(tensor.dtype), "; expected at most 64 bits");
  return tensor.dtype.bits == 8 ? "u8" : tensor.dtype.bits == 16 ? "u16" : "i32";
}

void launch_pointwise(Planner& planner, Launch launch, std::vector<Stream> streams, double cost) {
  const Shape shape = shape_of(streams.back().tensor);
  std::vector<const ak_tensor*> tensors;
  tensors.reserve(streams.size());
  for (Stream& stream : streams)
    tensors.push_back(&(stream.tensor = broadcast_to(stream.tensor, shape)));
  const int64_t lanes = launch.types == "u16" ? 8 : 4;
  const std::vector<Axis> all =
      in_loop_order(merged_axes(tensors, static_cast<int>(shape.size())), planner);
  for_each_part(all, contract::kPointwiseRank, [&](const std::vector<Axis>& axes, Offsets offsets) {
    bool has_vectors = axes[0].extent % lanes == 0;
    launch.views.clear();
    for (size_t i = 0; i < streams.size(); ++i) {
      offsets[i] += streams[i].offset;
      launch.views.push_back(view_of(streams[i].place, axes, offsets, i));
      has_vectors &= axes[0].strides[i] == 0 || axes[0].strides[i] == 1;
    }
    launch.threads = planner.threads_for(points_in(axes) * cost, kWorkPerThread);
    if (planner.on_cpu() || has_vectors) {
      planner.launch({"rows", "strided"}, launch);
    } else {
      planner.launch({"strided", "rows"}, launch);
    }
  });
}

void launch_along(Planner& planner, Launch launch, const std::vector<Stream>& streams, int axis,
                  const char* variant) {
  Axis row{streams[0].tensor.shape[axis]};
  std::vector<Tensor> starts(streams.size());
  std::vector<const ak_tensor*> tensors;
  for (size_t i = 0; i < streams.size(); ++i) {
    row.strides[i] = streams[i].tensor.strides[axis];
    tensors.push_back(&(starts[i] = streams[i].tensor.sliced(axis, 0, 1)));
  }
  std::vector<Axis> all = merged_axes(tensors, starts[0].rank);
  all.insert(all.begin(), row);
  for_each_part(all, 4, [&](const std::vector<Axis>& axes, Offsets offsets) {
    launch.views.clear();
    for (size_t i = 0; i < streams.size(); ++i) {
      offsets[i] += streams[i].offset;
      launch.views.push_back(view_of(streams[i].place, axes, offsets, i));
    }
    launch.threads = planner.threads_for(4 * points_in(axes), kWorkPerThread);
    planner.launch({variant}, launch);
  });
}

Shape joint_shape(std::initializer_list<std::pair<const char*, const ak_tensor*>> operands) {
  Shape shape;
  for (const auto& [name, tensor] : operands) {
    const Shape earlier = shape;
    if (!broadcast_shapes(earlier, shape_of(*tensor), shape)) {
      reject(name, " has shape ", shape_text(*tensor), "; expected one that broadcasts with ",
             shape_text(earlier));
    }
  }
  return shape;
}

Tensor addend_for(const char* name, const ak_tensor& operand, const Shape& shape, DLDataType type) {
  require_type(name, operand, {type});
  Shape joint;
  if (!broadcast_shapes(shape, shape_of(operand), joint) || joint != shape) {
    reject(name, " has shape ", shape_text(operand), "; expected one that broadcasts to ",
           shape_text(shape));
  }
  return broadcast_to(operand, shape);
}

int axis_of(const ak_attribute& attribute, const ak_tensor& tensor) {
  if (attribute.integer < -tensor.rank || attribute.integer >= tensor.rank) {
    reject(attribute.name, " is ", attribute.integer, "; expected an axis of shape ",
           shape_text(tensor));
  }
  return static_cast<int>(attribute.integer + (attribute.integer < 0 ? tensor.rank : 0));
}

int32_t count_of(const ak_attribute& attribute, int32_t least) {
  constexpr int32_t kMost = 1 << 30;
  if (attribute.integer < least || attribute.integer > kMost) {
    reject(attribute.name, " is ", attribute.integer, "; expected ", least, " to ", kMost);
  }
  return static_cast<int32_t>(attribute.integer);
}

}  // namespace autokernel::ops
