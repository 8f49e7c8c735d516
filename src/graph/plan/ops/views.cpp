// Ops whose result is only another view of their input.
#include <numeric>

#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

// With the input's type, and `change` more axes.
void give_view(const Outline& outline, int change, bool is_known = true) {
  const int rank = outline.input(0).rank;
  outline.give(outline.input(0).type, rank != AK_OPEN && is_known ? rank + change : AK_OPEN);
}

void yield_reshaped(Site& site) {
  site.yield(site.build.reshaped(site.input(0), site.result_shape()));
}

std::optional<Ref> home_before_reshaping(Site& site, int /*value*/, const Order& /*order*/) {
  const std::optional<Ref> whole = site.build.home_of(site.node.outputs[0], {});
  const std::optional<Tensor> view = whole ? restrided(*whole, site.shape(0)) : std::nullopt;
  return view ? std::optional(whole->viewed_as(*view)) : std::nullopt;
}

void infer_reshape(Query& query) {
  const Dims& old = query.shape(0);
  Dims& shape = query.result_shape() = query.list(1);
  int open = kAbsent;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && query.node.integer("copy_zeros") != 0)
      shape[axis] = old[axis_in(axis, old.size())];
    if (shape[axis] == -1 && open == kAbsent) shape[open = axis] = 1;
  }
  check_size(shape);
  if (open != kAbsent && shape.count() == 0)
    reject("beside an extent of 0, one of -1 could be anything");
  if (open != kAbsent) shape[open] = old.count() / shape.count();
  if (shape.count() != old.count())
    reject("cannot reshape ", old.text(), " to ", query.list(1).text());
}

void infer_flatten(Query& query) {
  const Dims& old = query.shape(0);
  const int64_t given = query.node.integer("axis");
  const int cut = given == old.size() ? old.size() : axis_in(given, old.size());
  query.result_shape() = {old.count(0, cut), old.count(cut)};
}

void check_squeeze(Outline& outline) {
  const int count = outline.length_of(1);
  if (count > 0) outline.require_rank(0, 1);
  // An axis may be named twice.
  const bool is_plain = count == 1 || (count > 1 && outline.input(1).host_data() != nullptr);
  std::set<int> axes{0};
  if (is_plain && count > 1 && outline.input(0).rank != AK_OPEN) {
    axes.clear();
    for (const int64_t axis : integers_in(*outline.input(1).data))
      axes.insert(axis_in(axis, outline.input(0).rank));
  }
  give_view(outline, -static_cast<int>(axes.size()), is_plain);
}

void infer_squeeze(Query& query) {
  const Dims &old = query.shape(0), axes = query.list(1);
  Dims& shape = query.result_shape() = {};
  for (int axis = 0; axis < old.size(); ++axis) {
    const auto is_this = [&](int64_t each) { return axis_in(each, old.size()) == axis; };
    const bool goes =
        axes.empty() ? old[axis] == 1 : std::any_of(axes.begin(), axes.end(), is_this);
    if (goes && old[axis] != 1) reject("axis ", axis, " of ", old.text(), " is not of extent 1");
    if (!goes) shape.push_back(old[axis]);
  }
  if (old.empty() && !axes.empty()) axis_in(axes[0], 0);
}

void infer_unsqueeze(Query& query) {
  const Dims &old = query.shape(0), given = query.list(1);
  const Dims axes = axes_in(given, old.size() + given.size());
  Dims& shape = query.result_shape() = {};
  for (int axis = 0, next = 0; axis < old.size() + axes.size(); ++axis)
    shape.push_back(std::count(axes.begin(), axes.end(), axis) > 0 ? 1 : old[next++]);
}

Dims transposition(const Query& query) {
  const int rank = query.shape(0).size();
  Dims axes = query.list(1);
  while (!query.node.has_input(1) && axes.size() < rank) axes.push_back(rank - 1 - axes.size());
  if (axes.size() != rank) reject("axes is ", axes.text(), " for shape ", query.shape(0).text());
  return axes_in(axes, rank);
}

void check_transpose(Outline& outline) {
  const int count = outline.node.has_input(1) ? outline.length_of(1) : AK_OPEN;
  if (count != AK_OPEN) outline.require_rank(0, count, count);
  outline.give(outline.input(0).type, count != AK_OPEN ? count : outline.input(0).rank);
}

void infer_transpose(Query& query) {
  Dims& shape = query.result_shape() = {};
  for (const int64_t axis : transposition(query)) shape.push_back(query.shape(0)[axis]);
}

std::optional<Ref> home_before_transposing(Site& site, int /*value*/, const Order& order) {
  const Dims axes = transposition(site);
  Dims inverse = axes;
  for (int axis = 0; axis < axes.size(); ++axis) inverse[axes[axis]] = axis;
  Order after;
  for (const int64_t axis : order.empty() ? first_axes(axes.size()) : order)
    after.push_back(inverse[axis]);
  const std::optional<Ref> whole = site.build.home_of(site.node.outputs[0], after);
  return whole ? std::optional(whole->with_axes(inverse)) : std::nullopt;
}

void check_broadcast(Outline& outline) {
  const int rank = outline.input(0).rank, length = outline.length_of(1);
  outline.give(outline.input(0).type,
               std::min(rank, length) < 0 ? AK_OPEN : std::max(rank, length));
}

void infer_broadcast(Query& query) {
  Dims wanted = query.list(1);
  query.result_shape() = joint_shape(query.shape(0), wanted);
}

Tensor slice_of(const Query& query, Tensor view) {
  const Dims starts = query.list(1), ends = query.list(2), steps = query.list(4);
  const Dims axes =
      axes_in(query.node.has_input(3) ? query.list(3) : first_axes(starts.size()), view.rank);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      (query.node.has_input(4) && steps.size() != starts.size()))
    reject("starts, ends, axes and steps differ in length");
  for (int i = 0; i < axes.size(); ++i) {
    const int64_t extent = view.shape[axes[i]], given = steps.empty() ? 1 : steps[i];
    if (given == 0) reject("a step is 0");
    if (extent == 0) continue;
    const int64_t step = std::clamp(given, -extent, extent), back = step < 0 ? 1 : 0;
    const auto place = [&](int64_t index, int64_t least) {
      return std::clamp(index < 0 ? index + extent : index, least, extent - back);
    };
    const int64_t start = place(starts[i], 0);
    const bool has_no_end = ends[i] == INT32_MAX || ends[i] == INT64_MAX;
    const int64_t distance = (back == 1 && has_no_end ? -1 : place(ends[i], -back)) - start;
    const int64_t count = std::max<int64_t>((distance + step - (step > 0 ? 1 : -1)) / step, 0);
    view = view.sliced(static_cast<int>(axes[i]), count > 0 ? start : 0, count, step);
  }
  return view;
}

void check_slice(Outline& outline) {
  for (size_t list = 1; list < 5; ++list) outline.length_of(list);
  give_view(outline, 0);
}

void infer_split(Query& query) {
  const Dims& whole = query.shape(0);
  const int axis = axis_in(query.node.integer("axis"), whole.size());
  const auto count = static_cast<int64_t>(query.node.outputs.size());
  Shape sizes = query.node.has_input(1) ? integers_in(*query.known(1)) : Shape{};
  if (sizes.empty()) {
    sizes.assign(count, (whole[axis] + count - 1) / count);
    if (query.node.integer("uneven") != 0) sizes.back() = whole[axis] - (count - 1) * sizes[0];
  }
  const auto fits = [&](int64_t size) { return size >= 0 && size <= whole[axis]; };
  if (sizes.size() != query.node.outputs.size() || !std::all_of(sizes.begin(), sizes.end(), fits) ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != whole[axis]) {
    reject("cannot split an extent of ", whole[axis], " into ", count, " parts of ",
           shape_text(sizes));
  }
  for (size_t i = 0; i < sizes.size(); ++i) (query.result_shape(i) = whole)[axis] = sizes[i];
}

void emit_split(Site& site) {
  const Ref& x = site.input(0);
  const int axis = axis_in(site.node.integer("axis"), x.rank);
  int64_t start = 0;
  for (size_t i = 0; i < site.node.outputs.size(); start += site.result_shape(i++)[axis])
    site.yield(x.viewed_as(x.sliced(axis, start, site.result_shape(i)[axis])), i);
}

// The axis counts windows, and a new last one their elements.
Tensor windows_in(const Query& query, Tensor view) {
  const auto number = [&](size_t input) {
    const Dims list = query.node.has_input(input) ? query.list(input) : Dims{1};
    if (list.size() != 1 || list[0] < 1 || list[0] > AK_MAX_ELEMENTS)
      reject("input ", input, " is ", list.text(), "; expected one positive integer");
    return list[0];
  };
  const int axis = axis_in(query.node.integer("axis"), view.rank);
  const int64_t size = number(1), step = number(2), dilation = number(3);
  const int64_t room = view.shape[axis] - (size - 1) * dilation - 1;
  if (room < 0) reject("the window is longer than axis ", axis, " of ", shape_text(view));
  if (view.rank == AK_MAX_RANK)
    reject("a tensor would have more axes than the limit of ", AK_MAX_RANK);
  view.shape[view.rank] = size;
  view.strides[view.rank++] = view.strides[axis] * dilation;
  view.shape[axis] = room / step + 1;
  view.strides[axis] *= step;
  return view;
}

void check_unfold(Outline& outline) {
  outline.require_axis();
  for (size_t list = 1; list < 4; ++list) outline.length_of(list);
  give_view(outline, 1);
}

constexpr uint32_t kView = Operator::kMayAlias | Operator::kMovesElements;

Operator reshaping(const char* name, int least, int most, void (*check)(Outline&),
                   void (*infer)(Query&), std::vector<ak_attribute> attributes = {}) {
  return {name,
          least,
          most,
          check,
          infer,
          yield_reshaped,
          kView,
          0b10,
          std::move(attributes),
          nullptr,
          home_before_reshaping};
}

}  // namespace

const Operators& view_operators() {
  static const Operators all{
      reshaping(
          "identity", 1, 1, [](Outline& o) { give_view(o, 0); }, like_first_input),
      reshaping("reshape", 2, 2, [](Outline& o) { o.give(o.input(0).type, o.length_of(1)); },
                infer_reshape, {int_attribute("copy_zeros", 0)}),
      reshaping("flatten", 1, 1, [](Outline& o) { o.give(o.input(0).type, 2); }, infer_flatten,
                {int_attribute("axis", 1)}),
      reshaping("squeeze", 1, 2, check_squeeze, infer_squeeze),
      reshaping(
          "unsqueeze", 2, 2,
          [](Outline& o) { give_view(o, o.length_of(1), o.length_of(1) != AK_OPEN); },
          infer_unsqueeze),
      {"transpose",
       1,
       2,
       check_transpose,
       infer_transpose,
       [](Site& s) { s.yield(s.input(0).with_axes(transposition(s))); },
       kView,
       0b10,
       {},
       nullptr,
       home_before_transposing},
      {"broadcast", 2, 2, check_broadcast, infer_broadcast,
       [](Site& s) { s.yield(s.input(0).spread(s.result_shape())); }, kView, 0b10},
      {"slice", 3, 5, check_slice,
       [](Query& q) { q.result_shape() = Dims(slice_of(q, laid_out(AK_U8, q.shape(0)))); },
       [](Site& s) { s.yield(s.input(0).viewed_as(slice_of(s, s.input(0)))); }, kView, 0b11110},
      {"unfold",
       2,
       4,
       check_unfold,
       [](Query& q) { q.result_shape() = Dims(windows_in(q, laid_out(AK_U8, q.shape(0)))); },
       [](Site& s) { s.yield(s.input(0).viewed_as(windows_in(s, s.input(0)))); },
       kView,
       0b1110,
       {int_attribute("axis", -1)}},
      {"split",
       1,
       2,
       [](Outline& o) {
         o.require_axis();
         o.length_of(1);
         give_view(o, 0);
       },
       infer_split,
       emit_split,
       kView | Operator::kManyOutputs,
       0b10,
       {int_attribute("axis", 0), int_attribute("uneven", 0)}}};
  return all;
}

}  // namespace autokernel::graph
