// Ops that copy elements.
#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

void check_concat(Outline& outline) {
  int rank = outline.input(0).rank;
  for (size_t i = 0; i < outline.node.inputs.size(); ++i) {
    if (!outline.node.has_input(i)) reject("input ", i, " is missing");
    outline.require_type(i, {outline.input(0).type});
    const Value& part = outline.input(i);
    if (part.rank == rank) continue;
    // Only an empty part may have another rank.
    const auto is_filled = [](const Value& value) {
      return value.role != Value::kResult && value.rank != AK_OPEN &&
             std::all_of(value.shape.begin(), value.shape.end(),
                         [](int64_t extent) { return extent > 0; });
    };
    if (rank != AK_OPEN && is_filled(part) && is_filled(outline.input(0)))
      outline.require_rank(i, rank, rank);
    rank = AK_OPEN;
  }
  if (rank != AK_OPEN) outline.require_axis();
  outline.give(outline.input(0).type, rank);
}

void infer_concat(Query& query) {
  const size_t count = query.node.inputs.size();
  size_t filled = 0;
  while (filled < count && query.shape(filled).count() == 0) ++filled;
  const Dims& model = query.shape(filled < count ? filled : 0);
  const int axis = axis_in(query.node.integer("axis"), model.size());
  Dims& shape = query.result_shape() = model;
  shape[axis] = 0;
  for (size_t i = 0; i < count; ++i) {
    Dims others = query.shape(i);
    if (filled < count && others.count() == 0) continue;
    shape[axis] += std::exchange(others[axis], model[axis]);
    if (others != model)
      reject("shapes ", model.text(), " and ", query.shape(i).text(), " differ off axis ", axis);
  }
}

int axis_of_concat(const Query& query) {
  return axis_in(query.node.integer("axis"), query.result_shape().size());
}

std::optional<Ref> home_in_concat(Site& site, int value, const Order& order) {
  const int axis = axis_of_concat(site);
  const Ref& whole = site.result_preferably(order);
  const auto start_in = [&](const auto& visit) {
    int64_t start = 0;
    for (const int part : site.node.inputs) {
      if (site.shapes[part].count() == 0) continue;
      if (visit(part, start)) break;
      start += site.shapes[part][axis];
    }
    return start;
  };
  constexpr size_t kFewParts = 32;
  int64_t start = 0;
  if (site.node.inputs.size() <= kFewParts) {
    start = start_in([value](int part, int64_t) { return part == value; });
  } else {
    auto& starts = site.build.starts[&site.node];
    if (starts.empty())
      start_in([&](int part, int64_t at) { return starts.emplace(part, at), false; });
    start = starts.at(value);
  }
  return whole.viewed_as(whole.sliced(axis, start, site.shapes[value][axis]));
}

void emit_concat(Site& site) {
  const int axis = axis_of_concat(site);
  const Ref& first = site.input(0);
  const bool is_interleaved = first.rank == 4 && site.result_shape().size() == 4 &&
                              !is_dense(first) && is_dense(permuted(first, channels_last()));
  const Ref& whole = site.result_preferably(is_interleaved ? channels_last() : Order());
  int64_t start = 0;
  for (size_t i = 0; i < site.node.inputs.size(); ++i) {
    const Ref& part = site.input(i);
    if (is_empty(part)) continue;
    const Ref place = whole.viewed_as(whole.sliced(axis, start, part.shape[axis]));
    if (!is_same_view(part, place)) site.build.copy(part, place);
    start += part.shape[axis];
  }
}

void check_gather(Outline& outline) {
  outline.require_type(1, {AK_I32, AK_I64});
  outline.require_axis();
  const int data = outline.input(0).rank, indices = outline.input(1).rank;
  outline.give(outline.input(0).type, std::min(data, indices) < 0 ? AK_OPEN : data + indices - 1);
}

void infer_gather(Query& query) {
  const Dims& data = query.shape(0);
  const int axis = axis_in(query.node.integer("axis"), data.size());
  Dims& shape = query.result_shape() = {data.begin(), data.begin() + axis};
  for (const int64_t extent : query.shape(1)) shape.push_back(extent);
  for (int other = axis + 1; other < data.size(); ++other) shape.push_back(data[other]);
}

void emit_gather(Site& site) {
  const Ref& data = site.input(0);
  const int axis = axis_in(site.node.integer("axis"), data.rank);
  // As in x[:, 0]. It needs no kernel, and no check on a device.
  if (site.shape(1).count() == 1 && site.known(1) != nullptr) {
    const int64_t place = site.list(1)[0], extent = data.shape[axis];
    if (place < -extent || place >= extent)
      reject("an index is ", place, "; expected ", -extent, " to ", extent - 1);
    const Ref slice = data.viewed_as(data.sliced(axis, place < 0 ? place + extent : place, 1));
    return site.yield(site.build.reshaped(slice, site.result_shape()));
  }
  site.build.call(
      {ak_gather_op(), {&data, &site.input(1)}, site.result(), {int_attribute("axis", axis)}});
}

void check_write(Outline& outline) {
  outline.require_type(1, {outline.input(0).type});
  const int rank = outline.input(0).rank;
  if (rank != AK_OPEN) outline.require_rank(1, rank, rank);
  if (outline.node.has_input(2)) outline.require_axis();
  if (outline.length_of(2) > 1) reject("the position is a list; expected one integer");
  outline.give(outline.input(0).type, rank);
}

// The part of the state that is written.
Tensor written_part(const Query& query, const Tensor& state) {
  const Dims& update = query.shape(1);
  Tensor part = state;
  if (query.node.has_input(2) && update.size() == state.rank) {
    const int axis = axis_in(query.node.integer("axis"), state.rank);
    const Dims position = query.list(2);
    if (position.size() != 1 || position[0] < 0 || position[0] > state.shape[axis] - update[axis]) {
      reject("cannot write ", update[axis], " at ", position.text(), " in a state of capacity ",
             state.shape[axis]);
    }
    part = state.sliced(axis, position[0], update[axis]);
  }
  if (Dims(part) != update)
    reject("the update has shape ", update.text(), "; expected ", shape_text(part));
  return part;
}

void infer_write(Query& query) {
  written_part(query, laid_out(AK_U8, query.shape(0)));
  like_first_input(query);
}

void emit_write(Site& site) {
  const Ref& state = site.input(0);
  Ref update = site.input(1);
  if (update.block == state.block) {
    update = site.build.temporary(update.dtype, site.shape(1));
    site.build.copy(site.input(1), update);
  }
  site.build.copy(update, state.viewed_as(written_part(site, state)));
  site.yield(state);
}

}  // namespace

const Operators& movement_operators() {
  static const Operators all{
      {"concat",
       1,
       Operator::kAny,
       check_concat,
       infer_concat,
       emit_concat,
       Operator::kMovesElements,
       0,
       {int_attribute("axis", 0)},
       nullptr,
       home_in_concat},
      {"gather",
       2,
       2,
       check_gather,
       infer_gather,
       emit_gather,
       Operator::kMayAlias | Operator::kMovesElements,
       0,
       {int_attribute("axis", 0)}},
      {"write", 2, 3, check_write, infer_write, emit_write, 0, 0b100, {int_attribute("axis", 0)}}};
  return all;
}

}  // namespace autokernel::graph
