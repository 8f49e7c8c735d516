// Reductions and normalisation.
#include <numeric>

#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

// A bit for each axis.
int64_t reduced_axes(const Query& query) {
  const int rank = query.shape(0).size();
  int64_t axes = 0;
  for (const int64_t axis : query.list(1)) axes |= int64_t{1} << axis_in(axis, rank);
  if (axes != 0) return axes;
  const int64_t from = query.node.integer("from_axis");
  const int64_t first = from < 0 ? axis_in(from, rank) : std::min<int64_t>(from, rank);
  return (int64_t{1} << rank) - (int64_t{1} << first);
}

Dims reduced_shape(const Query& query, bool keeps_axes) {
  const int64_t axes = reduced_axes(query);
  Dims shape;
  for (int axis = 0; axis < query.shape(0).size(); ++axis) {
    const bool is_reduced = ((axes >> axis) & 1) != 0;
    if (!is_reduced || keeps_axes) shape.push_back(is_reduced ? 1 : query.shape(0)[axis]);
  }
  return shape;
}

void check_reduction(Outline& outline, std::initializer_list<DLDataType> types) {
  outline.require_type(0, types);
  const int rank = outline.input(0).rank, count = outline.length_of(1);
  const int fewer = count == 1 && rank > 0 ? rank - 1 : AK_OPEN;
  outline.give(outline.input(0).type, outline.node.integer("keep_axes") != 0 ? rank : fewer);
}

void check_reduce(Outline& outline) {
  check_reduction(outline, {AK_F32});
  choice_of(outline.node.attribute("function"), {"sum", "mean", "max"});
}

void infer_reduce(Query& query) {
  query.result_shape() = reduced_shape(query, query.node.integer("keep_axes") != 0);
}

void infer_integer_sum(Query& query) {
  infer_reduce(query);
  const int64_t axes = reduced_axes(query);
  Order kept_first;
  for (const int64_t is_reduced : {0, 1}) {
    for (int axis = 0; axis < query.shape(0).size(); ++axis) {
      if (((axes >> axis) & 1) == is_reduced) kept_first.push_back(axis);
    }
  }
  const Shape terms = integers_in(permuted(*query.known(0), kept_first));
  check_size(query.result_shape());
  Shape sums(query.result_shape().count());
  auto term = terms.begin();
  for (int64_t& sum : sums) {
    const auto first = std::exchange(term, term + static_cast<int64_t>(terms.size() / sums.size()));
    uint64_t wrapping = 0;
    for (auto each = first; each != term; ++each) wrapping += static_cast<uint64_t>(*each);
    sum = static_cast<int64_t>(wrapping);
  }
  query.shapes.set_known(query.node.outputs[0],
                         Array::of_integers(sums, query.result_shape(), query.result_type()));
}

void emit_reduce(Site& site) {
  site.build.fill_as(site.result(), reduced_shape(site, true), [&](const Ref& result) {
    site.build.call({ak_reduce_op(),
                     {&site.input(0)},
                     result,
                     {site.node.attribute("function"), int_attribute("axes", reduced_axes(site))}});
  });
}

void check_along_axis(Outline& outline) {
  outline.require_f32();
  outline.require_axis();
  outline.give(AK_F32, outline.input(0).rank);
}

// With the axes from `first` on as one.
Dims rows_from(const Dims& shape, int first) {
  Dims rows(shape.begin(), shape.begin() + first);
  rows.push_back(shape.count(first));
  return rows;
}

void emit_softmax(Site& site) {
  const Ref& x = site.input(0);
  const int axis = axis_in(site.node.integer("axis"), x.rank);
  const Dims shape =
      site.node.integer("flatten") != 0 ? rows_from(site.shape(0), axis) : site.shape(0);
  const Ref rows = site.build.reshaped(x, shape);
  site.build.fill_as(
      site.result(shape.size() == x.rank ? site.order_like({&x}) : Order()), shape,
      [&](const Ref& result) {
        site.build.call({ak_softmax_op(), {&rows}, result, {int_attribute("axis", axis)}});
      });
}

void infer_norm(Query& query) {
  for (size_t i = 1; i < 3; ++i) {
    if (query.node.has_input(i) && !broadcasts_to(query.shape(i), query.shape(0)))
      reject("shape ", query.shape(i).text(), " does not broadcast to ", query.shape(0).text());
  }
  like_first_input(query);
}

void normalise(Site& site, const ak_op* op, int axis) {
  const Dims &shape = site.shape(0), rows = rows_from(shape, axis);
  const auto as_rows = [&](const Ref& value) {
    return site.build.reshaped(value.spread(shape), rows);
  };
  const Ref x = as_rows(site.input(0));
  const Ref scale = as_rows(site.node.has_input(1) ? site.input(1) : site.build.number(1));
  const std::optional<Ref> bias =
      site.node.has_input(2) ? std::optional(as_rows(site.input(2))) : std::nullopt;
  const Order order = rows.size() == shape.size() ? site.order_like({&site.input(0)}) : Order();
  site.build.fill_as(site.result(order), rows, [&](const Ref& result) {
    site.build.call(
        {op, {&x, &scale, bias ? &*bias : nullptr}, result, {site.node.attribute("epsilon")}});
  });
}

// Of a norm that came in pieces, whose input 3 lists its axes. kAbsent unless they are the last.
int first_of_last_axes(const Query& query) {
  const int rank = query.shape(0).size();
  int64_t axes = 0;
  for (const int64_t axis : query.list(3)) axes |= int64_t{1} << axis_in(axis, rank);
  for (int first = 0; first < rank; ++first) {
    if (axes == (int64_t{1} << rank) - (int64_t{1} << first)) return first;
  }
  return kAbsent;
}

template <const ak_op* (*Op)()>
void emit_norm(Site& site) {
  normalise(site, Op(), axis_in(site.node.integer("axis"), site.shape(0).size()));
}

template <const ak_op* (*Op)()>
Operator norm_in_pieces(const char* name) {
  return {name,
          0,
          0,
          nullptr,
          nullptr,
          [](Site& s) { normalise(s, Op(), first_of_last_axes(s)); },
          0,
          0b1000,
          {float_attribute("epsilon", 1e-5)},
          [](const Query& q) {
            return q.result_shape() == q.shape(0) && first_of_last_axes(q) != kAbsent;
          }};
}

void check_batch_norm(Outline& outline) {
  outline.require_f32();
  outline.require_rank(0, 1);
  for (size_t i = 1; i < 5; ++i) outline.require_rank(i, 1, 1);
  outline.give(AK_F32, outline.input(0).rank);
}

void emit_batch_norm(Site& site) {
  const Dims shape = site.shape(0).size() == 1 ? Dims{site.shape(0)[0], 1} : site.shape(0);
  const Ref x = site.build.reshaped(site.input(0), shape);
  site.build.fill_as(site.result(site.order_like({&site.input(0)})), shape, [&](const Ref& result) {
    site.build.call({ak_batch_norm_op(),
                     {&x, &site.input(1), &site.input(2), &site.input(3), &site.input(4)},
                     result,
                     {site.node.attribute("epsilon")}});
  });
}

}  // namespace

const Operators& reduction_operators() {
  constexpr ak_attribute kEpsilon = float_attribute("epsilon", 1e-5),
                         kLastAxis = int_attribute("axis", -1);
  static const Operators all{
      {"reduce",
       1,
       2,
       check_reduce,
       infer_reduce,
       emit_reduce,
       0,
       0b10,
       {function_attribute("sum"), int_attribute("keep_axes", 1), int_attribute("from_axis", 0)}},
      {"integer_sum",
       1,
       2,
       [](Outline& o) { check_reduction(o, {AK_I64, AK_I32}); },
       infer_integer_sum,
       nullptr,
       Operator::kInfersElements,
       0b11,
       {int_attribute("keep_axes", 1), int_attribute("from_axis", 0)}},
      {"softmax",
       1,
       1,
       check_along_axis,
       like_first_input,
       emit_softmax,
       0,
       0,
       {kLastAxis, int_attribute("flatten", 0)}},
      {"layer_norm",
       1,
       3,
       check_along_axis,
       infer_norm,
       emit_norm<ak_layer_norm_op>,
       0,
       0,
       {kLastAxis, kEpsilon}},
      {"rms_norm",
       1,
       2,
       check_along_axis,
       infer_norm,
       emit_norm<ak_rms_norm_op>,
       0,
       0,
       {kLastAxis, kEpsilon}},
      norm_in_pieces<ak_layer_norm_op>("layer_norm in pieces"),
      norm_in_pieces<ak_rms_norm_op>("rms_norm in pieces"),
      {"batch_norm", 5, 5, check_batch_norm, like_first_input, emit_batch_norm, 0, 0, {kEpsilon}}};
  return all;
}

}  // namespace autokernel::graph
