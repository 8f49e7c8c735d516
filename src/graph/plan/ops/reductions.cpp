// Reductions, and running ones.
#include "src/graph/plan/ops/casts.h"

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

void check_function(Outline& outline) {
  const DLDataType type = outline.input(0).type;
  if (!is_integer(type) || type.bits < 32) outline.require_type(0, {AK_F32, AK_I32, AK_I64});
  if (is_real(type) && outline.node.op->is("reduce")) {
    choice_of(outline.node.attribute("function"), {"sum", "mean", "max", "min", "product"});
  } else if (is_real(type)) {
    choice_of(outline.node.attribute("function"), {"sum", "product"});
  } else {
    choice_of(outline.node.attribute("function"), {"sum", "max", "min", "product"});
  }
}

void check_reduce(Outline& outline) {
  check_function(outline);
  check_reduction(outline, {outline.input(0).type});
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

// What the function gives for no elements.
Ref neutral_element(const Site& site) {
  const std::string_view function = site.node.text("function");
  const DLDataType type = site.type(0);
  if (function == "sum" || function == "product")
    return site.build.scalar(function == "sum" ? 0 : 1, type);
  const uint64_t lowest = type.code == kDLInt ? uint64_t{1} << (type.bits - 1) : 0;
  return site.build.integer(static_cast<int64_t>(function == "max" ? lowest : ~lowest), type);
}

void call_scan(const Site& site, const Ref& x, int axis, const Ref& result) {
  site.build.call(
      {ak_scan_op(), {&x}, result, {site.node.attribute("function"), int_attribute("axis", axis)}});
}

// The last of the running results along each axis in turn.
Ref reduced_by_scans(const Site& site) {
  Ref x = site.input(0);
  if (is_empty(x)) return neutral_element(site).spread(reduced_shape(site, true));
  for (int axis = 0; axis < x.rank; ++axis) {
    if (((reduced_axes(site) >> axis) & 1) == 0) continue;
    const Ref running = site.build.temporary(x.dtype, Dims(x), order_of(x));
    call_scan(site, x, axis, running);
    x = running.part(axis, x.shape[axis] - 1, 1);
  }
  return x;
}

void check_scan(Outline& outline) {
  check_function(outline);
  outline.length_of(1);
  outline.give(outline.input(0).type, outline.input(0).rank);
}

void infer_scan(Query& query) {
  if (query.list(1).size() != 1) reject("the axis is a list; expected one integer");
  axis_in(query.list(1)[0], query.shape(0).size());
  like_first_input(query);
}

void emit_scan(Site& site) {
  Ref x = site.input(0), result = site.result(site.order_like({&x}));
  if (is_empty(x)) return;
  const int axis = axis_in(site.list(1)[0], x.rank);
  if (site.node.integer("reverse") != 0) x = x.flipped(axis), result = result.flipped(axis);
  if (site.node.integer("exclusive") != 0) {
    const Ref first = result.part(axis, 0, 1);
    site.build.copy(neutral_element(site).spread(Dims(first)), first);
    const int64_t others = x.shape[axis] - 1;
    x = x.part(axis, 0, others), result = result.part(axis, 1, others);
  }
  call_scan(site, x, axis, result);
}

// Threads share out the results, and the mean of an image with its channels last has few. So each
// row of a large one is reduced first.
Ref with_rows_reduced(const Site& site) {
  constexpr int64_t kFewestElements = 64 << 10;
  constexpr int64_t kImageAxes = 0b1100;
  const Ref& x = site.input(0);
  if (!site.build.on_cpu() || x.rank != 4 || reduced_axes(site) != kImageAxes ||
      x.strides[1] != 1 || x.shape[2] == 1 || x.shape[3] < 8 || Dims(x).count(1) < kFewestElements)
    return x;
  const Ref rows =
      site.build.temporary(x.dtype, {x.shape[0], x.shape[1], x.shape[2], 1}, channels_last());
  site.build.call({ak_reduce_op(),
                   {&x},
                   rows,
                   {site.node.attribute("function"), int_attribute("axes", 0b1000)}});
  return rows;
}

void emit_reduce(Site& site) {
  site.build.fill_as(site.result(), reduced_shape(site, true), [&](const Ref& result) {
    if (!is_real(result.dtype) || site.node.text("function") == "product")
      return site.build.copy(reduced_by_scans(site), result);
    const Ref x = with_rows_reduced(site);
    site.build.call({ak_reduce_op(),
                     {&x},
                     result,
                     {site.node.attribute("function"), int_attribute("axes", reduced_axes(site))}});
  });
}

}  // namespace

const Operators& reduction_operators() {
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
      {"scan",
       2,
       2,
       check_scan,
       infer_scan,
       emit_scan,
       0,
       0b10,
       {function_attribute("sum"), int_attribute("exclusive", 0), int_attribute("reverse", 0)}}};
  return all;
}

}  // namespace autokernel::graph
