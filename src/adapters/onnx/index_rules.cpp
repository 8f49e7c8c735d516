// Ops that take or give indices.
#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

ak_attribute axis_of(const Node& node, int64_t usual) {
  return int_attribute("axis", node.integer("axis", usual));
}

void check_keys(const Candidate& candidate) {
  if (!is_integer(*candidate.input(0).type)) takes_f32_first(candidate);
}

Expression first_in_order(Site& site, const Expression& x) {
  const int64_t axis = site.node.integer("axis", 0);
  const bool takes_last = site.node.integer("select_last_index", 0) != 0;
  const Expression keys = takes_last ? x.part(axis, -1, INT64_MIN, -1) : x;
  Expression index = keys("arg_sort", {x.integer(1)},
                          {int_attribute("axis", axis),
                           int_attribute("descending", site.node.op == "ArgMax" ? 1 : 0)})
                         .as(AK_I64);
  if (takes_last) index = x.extent(axis) - x.integer(1) - index;
  return site.node.integer("keepdims", 1) != 0 ? index : index.squeezed({axis});
}

void top_k(Site& site) {
  const Expression x = operand(site, 0), count = site.node.has_input(1)
                                                     ? operand(site, 1)
                                                     : x.integer(site.node.integer("k", 1));
  const Expression indices =
      x("arg_sort", {count},
        {axis_of(site.node, -1), int_attribute("descending", site.node.integer("largest", 1))});
  x("gather_elements", {indices}, {axis_of(site.node, -1)}).give();
  indices.as(AK_I64).give(1);
}

const char* scatter_function(const Candidate& candidate) {
  const std::string given = candidate.node.text("reduction", "none");
  if (given == "none") return "replace";
  takes_f32_first(candidate);
  for (const char* function : {"add", "multiply", "maximum", "minimum"}) {
    if (given == std::string_view(function, 3)) return function;
  }
  decline("its reduction is ", given, "; expected none, add, mul, max or min");
}

void scatter_elements(Site& site) {
  site.give("scatter", site.inputs(),
            {axis_of(site.node, 0), string_attribute("function", scatter_function(site))});
}

// For points whose number of coordinates only a run decides. One that is outside gets an index that
// is too.
std::pair<Expression, Expression> flattened_at_run_time(const Expression& data,
                                                        const Expression& points) {
  const Expression zero = data.integer(0), axes = points.extent(-1);
  const Expression extents = data.extents()("slice", {data.list({0}), axes}),
                   count = extents("product");
  const Expression strides = extents("scan", {zero},
                                     {string_attribute("function", "product"),
                                      int_attribute("exclusive", 1), int_attribute("reverse", 1)});
  const Expression own = where(points < zero, points + extents, points);
  const Expression terms =
      where((own < zero)("or", {own("greater_equal", {extents})}), count, own * strides);
  return {data.reshaped(
              {count.unsqueezed({0}), data.extents()("slice", {axes, data.list({INT64_MAX})})}),
          terms.reduced("sum", {-1}, false)};
}

int64_t coordinates_in(const Candidate& candidate) {
  const Shape& shape = candidate.input(1).shape;
  const bool is_known = !shape.empty() && shape.back() >= 1 && shape.back() <= AK_MAX_RANK;
  if (!is_known && candidate.node.integer("batch_dims", 0) != 0)
    decline("the length of its coordinates is not known");
  return is_known ? shape.back() : 0;
}

// The data, with the axes that the coordinates cover as one, and an index along that for each
// point.
std::pair<Expression, Expression> flattened(Site& site) {
  const Expression data = operand(site, 0), points = operand(site, 1);
  const int64_t first = site.node.integer("batch_dims", 0), last = first + coordinates_in(site);
  if (last == 0) return flattened_at_run_time(data, points);
  std::optional<Expression> index;
  if (first > 0) {
    const Shape ones(site.input(1).rank - 1 - first, 1);
    index = data.count(0, first).counted().reshaped({data.extents(0, first), data.list(ones)});
  }
  for (int64_t axis = first; axis < last; ++axis) {
    // A gather from a range checks each coordinate, and counts a negative one from the end.
    const Expression own = data.extent(axis).counted()("gather", {points.at(-1, axis - first)});
    index = index ? *index * data.extent(axis).squeezed({0}) + own : own;
  }
  return {data.reshaped({data.count(0, last), data.extents(last)}), index.value()};
}

void gather_nd(Site& site) {
  const auto [rows, indices] = flattened(site);
  rows("gather", {indices}).give();
}

Expression scatter_nd(Site& site, const Expression& data) {
  const auto [rows, indices] = flattened(site);
  const Expression count = indices.count(), width = rows.count(1);
  return rows
      .reshaped({rows.extent(0), width})(
          "scatter",
          {indices.reshaped({count, data.list({1})}), operand(site, 2).reshaped({count, width})},
          {string_attribute("function", scatter_function(site))})
      .reshaped({data.extents()});
}

// How far each element of x's matrices is to the right of the diagonal.
Expression diagonals_of(const Expression& x) {
  return x.extent(-1).counted() - x.extent(-2).counted().unsqueezed({1});
}

Expression trilu(Site& site, const Expression& x) {
  const Expression edge = site.node.has_input(1) ? operand(site, 1).shaped({}) : x.integer(0);
  return where(
      diagonals_of(x)(site.node.integer("upper", 1) != 0 ? "greater_equal" : "less_equal", {edge}),
      x, x.integer(0, *site.input(0).type));
}

void check_eye_like(const Candidate& candidate) {
  if (ak_graph_can_cast(AK_BOOL, *candidate.output(0).type) == 0)
    decline("there is no kernel for its type");
}

Expression eye_like(Site& site, const Expression& x) {
  return (diagonals_of(x) == x.integer(site.node.integer("k", 0))).as(*site.output(0).type);
}

void check_one_hot(const Candidate& candidate) {
  for (const size_t input : {0, 1}) candidate.require_input(input, {AK_I64, AK_I32, AK_F32});
  if (candidate.node.integer("axis", -1) >= 0) candidate.require_rank(0, 0, AK_MAX_RANK - 1);
}

Expression one_hot(Site& site, const Expression& x) {
  const int64_t axis = site.node.integer("axis", -1);
  const Expression depth = operand(site, 1).as(AK_I64).shaped({}), given = x.as(AK_I64),
                   values = operand(site, 2);
  Shape shape(axis < 0 ? -axis : site.input(0).rank + 1 - axis, 1);
  shape.at(0) = -1;
  const Expression indices = where(given < x.integer(0), given + depth, given).unsqueezed({axis});
  return where(indices == depth.counted().shaped(shape), values.at(0, 1), values.at(0, 0));
}

Expression compress(Site& site, const Expression& x) {
  const Expression slices = site.node.attributes.count("axis") > 0 ? x : x.reshaped({x.count()});
  const Expression flags =
      operand(site, 1)("slice", {x.list({0}), slices.extent(site.node.integer("axis", 0))});
  return slices("gather", {flags("nonzero").squeezed({0})}, {axis_of(site.node, 0)});
}

void unique(Site& site) {
  const Expression x = operand(site, 0);
  const Expression slices = site.node.attributes.count("axis") > 0 ? x : x.reshaped({x.count()});
  Graph::Names outputs;
  for (size_t i = 1; i < 4; ++i)
    outputs.push_back(site.node.has_output(i) ? site.out(i) : site.graph.new_name(site.node.name));
  site.add({"unique",
            {slices.name()},
            outputs,
            {axis_of(site.node, 0), int_attribute("sorted", site.node.integer("sorted", 1))}});
  slices("gather", {{site, outputs[0]}}, {axis_of(site.node, 0)}).give();
}

Expression max_unpool(Site& site, const Expression& x) {
  const Shape size = site.node.get("kernel_shape", Shape{}),
              strides = site.node.get("strides", Shape(size.size(), 1));
  const Expression pads = x.list(site.node.get("pads", Shape(2 * size.size()))).shaped({2, -1});
  const Expression shape =
      site.node.has_input(2)
          ? operand(site, 2)
          : concatenated({x.extents(0, 2), (x.extents(2) - x.integer(1)) * x.list(strides) +
                                               x.list(size) - pads.at(0, 0) - pads.at(0, 1)});
  const Expression zeros = x.integer(0, *site.input(0).type)("broadcast", {shape("product")});
  return zeros("scatter", {operand(site, 1).reshaped({x.count()}), x.reshaped({x.count()})})
      .reshaped({shape});
}

void check_col_to_im(const Candidate& candidate) {
  takes_f32_first(candidate);
  if (candidate.input(1).elements < 1 || candidate.input(1).elements > AK_MAX_RANK / 2)
    decline("it is not known to have 1 to ", AK_MAX_RANK / 2, " axes");
}

// The windows of a padded image of indices say where each element is added.
Expression col_to_im(Site& site, const Expression& x) {
  const int64_t axes = site.input(1).elements;
  const Expression block = operand(site, 2),
                   strides = x.list(site.node.get("strides", Shape(axes, 1))),
                   dilations = x.list(site.node.get("dilations", Shape(axes, 1))),
                   pads = x.list(site.node.get("pads", Shape(2 * axes)));
  const Expression padded = operand(site, 1) + pads.part(0, 0, axes) + pads.part(0, axes),
                   pixels = padded("product").unsqueezed({0});
  Expression places = pixels.counted().reshaped({padded});
  Shape taps_first(2 * axes), image_axes(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    places = places("unfold", {block.at(0, axis), strides.at(0, axis), dilations.at(0, axis)},
                    {int_attribute("axis", axis)});
    taps_first[axis] = axes + axis, taps_first[axes + axis] = axis, image_axes[axis] = 2 + axis;
  }
  const Expression planes =
      concatenated({x.extent(0), x.extent(1)("quotient", {block("product")})});
  const Expression sums = x.number(0)("broadcast", {concatenated({planes, pixels})})(
      "scatter", {places.transposed(taps_first).shaped({-1}), x.reshaped({planes, places.count()})},
      {int_attribute("axis", 2), string_attribute("function", "add")});
  return sums.reshaped({planes, padded})("pad", {pads("negate"), x.absent(), x.list(image_axes)});
}

Expression reverse_sequence(Site& site, const Expression& x) {
  const int64_t axis = site.node.integer("time_axis", 0);
  const Expression steps = x.extent(axis).counted().unsqueezed({1 - axis}),
                   lengths = operand(site, 1).unsqueezed({axis});
  const Expression rows = x.reshaped({x.extents(0, 2), x.count(2)});
  const Expression sources = where(steps < lengths, lengths - x.integer(1) - steps, steps)
                                 .unsqueezed({2})("broadcast", {rows.extents()});
  return rows("gather_elements", {sources}, {int_attribute("axis", axis)}).reshaped({x.extents()});
}

}  // namespace

const Rules& index_rules() {
  static const Rules rules{
      {"ArgMax", 1, check_keys, formula(first_in_order)},
      {"ArgMin", 1, check_keys, formula(first_in_order)},
      {"TopK", 1, check_keys, top_k, 0b10},
      {"GatherElements", 11, takes_any_type,
       [](Site& s) { s.give("gather_elements", s.inputs(), {axis_of(s.node, 0)}); }},
      {"GatherND", 11, [](const Candidate& c) { coordinates_in(c); }, gather_nd},
      {"Scatter", 9, takes_any_type, scatter_elements},
      {"ScatterElements", 11, [](const Candidate& c) { scatter_function(c); }, scatter_elements},
      {"ScatterND", 11, [](const Candidate& c) { scatter_function(c), coordinates_in(c); },
       formula(scatter_nd)},
      {"NonMaxSuppression", 10, takes_f32_first,
       [](Site& s) {
         s.give("non_max_suppression", s.inputs(),
                {int_attribute("centres", s.node.integer("center_point_box", 0))});
       },
       0b11111},
      {"Unique", 11, takes_any_type, unique, 0b1},
      {"MaxUnpool", 9, [](const Candidate& c) { c.require_rank(0, 3, 5); }, formula(max_unpool),
       0b100},
      {"Col2Im", 18, check_col_to_im, formula(col_to_im), 0b110},
      {"Trilu", 14, takes_any_type, formula(trilu)},
      {"EyeLike", 9, check_eye_like, formula(eye_like)},
      {"OneHot", 9, check_one_hot, formula(one_hot), 0b10},
      {"NonZero", 9, takes_any_type, as("nonzero"), 0b1},
      {"Compress", 9, takes_any_type, formula(compress), 0b10},
      {"ReverseSequence", 10, takes_any_type, formula(reverse_sequence)}};
  return rules;
}

}  // namespace autokernel::onnx
