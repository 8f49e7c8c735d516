// Ops that move elements. Most are only another view of their input.
#include <numeric>

#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

int64_t product(const int64_t* first, const int64_t* last) {
  return std::accumulate(first, last, int64_t{1}, std::multiplies());
}

Shape required_list(const Site& site, size_t index, const char* name) {
  const std::optional<Shape> list = site.list(index, name);
  if (!list) reject(name, " is missing");
  return *list;
}

std::vector<Ref> reshape(Site& site) {
  const Ref& x = site.input(0);
  Shape shape = required_list(site, 1, "shape");
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    if (shape[axis] == 0 && site.node.integer("allowzero", 0) == 0)
      shape[axis] = x.shape[axis_in(axis, x.rank)];
  }
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    const auto others = static_cast<int64_t>(dense_bytes(Tensor(nullptr, AK_U8, shape)));
    if (others == 0) reject("beside an extent of 0, one of -1 could be anything");
    *open = element_count(x) / others;
  }
  return {site.build.reshaped(x, shape)};
}

std::vector<Ref> flatten(Site& site) {
  const Ref& x = site.input(0);
  const int64_t given = site.node.integer("axis", 1);
  const int64_t* cut = x.shape + (given == x.rank ? given : axis_in(given, x.rank));
  return {site.build.reshaped(x, {product(x.shape, cut), product(cut, x.shape + x.rank)})};
}

std::vector<Ref> squeeze(Site& site) {
  const Ref& x = site.input(0);
  const Shape axes = site.list(1, "axes").value_or(Shape{});
  Shape shape;
  for (int axis = 0; axis < x.rank; ++axis) {
    const auto is_this = [&](int64_t each) { return axis_in(each, x.rank) == axis; };
    const bool goes =
        axes.empty() ? x.shape[axis] == 1 : std::any_of(axes.begin(), axes.end(), is_this);
    if (goes && x.shape[axis] != 1)
      reject("axis ", axis, " of ", shape_text(x), " is not of extent 1");
    if (!goes) shape.push_back(x.shape[axis]);
  }
  return {site.build.reshaped(x, shape)};
}

std::vector<Ref> unsqueeze(Site& site) {
  Shape shape = shape_of(site.input(0));
  const Shape given = required_list(site, 1, "axes");
  Order axes = axes_in(given, static_cast<int>(shape.size() + given.size()));
  std::sort(axes.begin(), axes.end());
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return {site.build.reshaped(site.input(0), shape)};
}

std::vector<Ref> transpose(Site& site) {
  const Ref& x = site.input(0);
  Shape reversed(x.rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Shape axes = site.node.get("perm", reversed);
  if (axes.size() != reversed.size())
    reject("perm is ", shape_text(axes), " for shape ", shape_text(x));
  return {x.viewed_as(permuted(x, axes_in(axes, x.rank)))};
}

std::vector<Ref> expand(Site& site) {
  const Shape wanted = required_list(site, 1, "shape");
  Shape shape;
  if (!broadcast_shapes(shape_of(site.input(0)), wanted, shape)) shape = wanted;
  return {broadcast(site.input(0), shape)};
}

std::vector<Ref> slice(Site& site) {
  Tensor view = site.input(0);
  const Shape starts = required_list(site, 1, "starts"), ends = required_list(site, 2, "ends");
  Shape first_axes(starts.size());
  std::iota(first_axes.begin(), first_axes.end(), 0);
  const Order axes = axes_in(site.list(3, "axes").value_or(first_axes), view.rank);
  const Shape steps = site.list(4).value_or(Shape(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    reject("starts, ends, axes and steps differ in length");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = view.shape[axes[i]];
    if (steps[i] == 0) reject("a step is 0");
    if (extent == 0) continue;
    const int64_t step = std::clamp(steps[i], -extent, extent);
    const int64_t back = step < 0 ? 1 : 0;
    const auto place = [&](int64_t index, int64_t least) {
      return std::clamp(index < 0 ? index + extent : index, least, extent - back);
    };
    const int64_t start = place(starts[i], 0);
    // ONNX Runtime takes the largest integers to mean "all the way" in either direction.
    const bool is_open = ends[i] == INT32_MAX || ends[i] == INT64_MAX;
    const int64_t distance = (back == 1 && is_open ? -1 : place(ends[i], -back)) - start;
    const int64_t count = std::max<int64_t>((distance + step - (step > 0 ? 1 : -1)) / step, 0);
    view = view.sliced(axes[i], count > 0 ? start : 0, count, step);
  }
  return {site.input(0).viewed_as(view)};
}

std::vector<Ref> split(Site& site) {
  const Ref& x = site.input(0);
  const int axis = axis_in(site.node.integer("axis", 0), x.rank);
  const auto count = static_cast<int64_t>(site.node.outputs.size());
  Shape sizes = site.list(1, "split").value_or(Shape{});
  if (sizes.empty()) {
    sizes.assign(count, (x.shape[axis] + count - 1) / count);
    if (site.node.version >= 18) sizes.back() = x.shape[axis] - (count - 1) * sizes[0];
  }
  const auto fits = [&](int64_t size) { return size >= 0 && size <= x.shape[axis]; };
  if (sizes.size() != site.node.outputs.size() || !std::all_of(sizes.begin(), sizes.end(), fits) ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != x.shape[axis]) {
    reject("cannot split an extent of ", x.shape[axis], " into ", count, " parts of ",
           shape_text(sizes));
  }
  std::vector<Ref> parts;
  int64_t start = 0;
  for (const int64_t size : sizes)
    parts.push_back(x.viewed_as(x.sliced(axis, std::exchange(start, start + size), size)));
  return parts;
}

std::vector<Ref> concatenate(Site& site) {
  // Exporters leave empty inputs of any shape, and ONNX Runtime lets them be.
  const auto filled = std::find_if(site.inputs.begin(), site.inputs.end(),
                                   [](const auto& part) { return !is_empty(*part); });
  const Ref& model = filled != site.inputs.end() ? **filled : site.input(0);
  const int axis = axis_in(site.node.integer("axis", 0), model.rank);
  Shape shape = shape_of(model);
  shape[axis] = 0;
  Inputs parts;
  for (const auto& part : site.inputs) {
    if (is_empty(*part) && !is_empty(model)) continue;
    Tensor others = *part;
    others.shape[axis] = model.shape[axis];
    if (!same_shape(others, model))
      reject("shapes ", shape_text(model), " and ", shape_text(*part), " differ off axis ", axis);
    shape[axis] += part->shape[axis];
    parts.push_back(part);
  }
  const bool is_interleaved =
      model.rank == 4 && !is_dense(model) && is_dense(permuted(model, channels_last()));
  const Ref whole = site.build.allocate(ak_strided_copy_op(), model.dtype, shape,
                                        is_interleaved ? channels_last() : Order{}, parts);
  int64_t start = 0;
  for (const auto& part : parts) {
    site.build.copy(*part, whole.viewed_as(whole.sliced(axis, start, part->shape[axis])));
    start += part->shape[axis];
  }
  return {whole};
}

std::vector<Ref> gather(Site& site) {
  const Ref& data = site.input(0);
  const int axis = axis_in(site.node.integer("axis", 0), data.rank);
  // As in x[:, 0]. It needs no kernel, and no check on a device.
  if (const Ref& index = site.input(1); index.is_known() && index.rank == 0) {
    const int64_t place = integers_in(index)[0], extent = data.shape[axis];
    if (place < -extent || place >= extent)
      reject("an index is ", place, "; expected ", -extent, " to ", extent - 1);
    Shape shape = shape_of(data);
    shape.erase(shape.begin() + axis);
    const Tensor slice = data.sliced(axis, place < 0 ? place + extent : place, 1);
    return {site.build.reshaped(data.viewed_as(slice), shape)};
  }
  return {site.build.call(ak_gather_op(), site.inputs, {int_attribute("axis", axis)}, Order{})};
}

std::vector<Ref> shape(Site& site) {
  const Ref& x = site.input(0);
  const auto place = [&](int64_t axis) {
    return x.shape + std::clamp<int64_t>(axis < 0 ? axis + x.rank : axis, 0, x.rank);
  };
  const int64_t* start = place(site.node.integer("start", 0));
  const Shape extents(start, std::max(start, place(site.node.integer("end", x.rank))));
  return {known_integers(extents, {static_cast<int64_t>(extents.size())})};
}

std::vector<Ref> constant_of_shape(Site& site) {
  const float zero = 0;
  const Ref value(site.node.get("value", Array::copy_of(Tensor(&zero, {}))));
  return {broadcast(site.build.reshaped(value, {}), required_list(site, 0, "shape"))};
}

}  // namespace

const Rules& movement_rules() {
  static const Rules rules{
      {"Identity", 1, takes_any_type, [](Site& s) { return std::vector{s.input(0)}; }},
      {"Reshape", 5, takes_any_type, reshape, 0b10},
      {"Flatten", 1, takes_any_type, flatten},
      {"Squeeze", 1, takes_any_type, squeeze, 0b10},
      {"Unsqueeze", 1, takes_any_type, unsqueeze, 0b10},
      {"Transpose", 1, takes_any_type, transpose},
      {"Expand", 8, takes_any_type, expand, 0b10},
      {"Slice", 1, takes_any_type, slice, 0b11110},
      {"Split", 2, takes_any_type, split, 0b10},
      {"Concat", 4, takes_any_type, concatenate},
      {"Gather", 1, takes_any_type, gather},
      {"Shape", 1, takes_any_type, shape},
      {"Size", 1, takes_any_type,
       [](Site& s) { return std::vector{known_integers({element_count(s.input(0))}, {})}; }},
      {"ConstantOfShape", 9, takes_any_type, constant_of_shape, 0b1}};
  return rules;
}

}  // namespace autokernel::graph
