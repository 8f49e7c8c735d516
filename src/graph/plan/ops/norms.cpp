// Softmax and normalisation.
#include "src/graph/plan/ops/epilogue.h"

namespace autokernel::graph {
namespace {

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

// For rows that lie across memory, as those of instance norm do in an image with its channels last.
void normalise_across(Site& site, int axis) {
  Builder& build = site.build;
  const Ref& x = site.input(0);
  Dims one_each(x);
  for (int reduced = axis; reduced < x.rank; ++reduced) one_each[reduced] = 1;
  const auto mean_of = [&](const Ref& terms) {
    const Ref mean = build.temporary(AK_F32, one_each);
    build.call({ak_reduce_op(),
                {&terms},
                mean,
                {function_attribute("mean"), int_attribute("axes", (1 << x.rank) - (1 << axis))}});
    return mean;
  };
  const Ref mean = mean_of(x), squares = build.temporary(AK_F32, Dims(x), order_of(x));
  build.compute("subtract x0 x1; multiply #0 #0", {x, mean}, squares);
  const Ref factor = build.temporary(AK_F32, one_each);
  build.compute("add x0 x1; sqrt #0; divide 1 #1",
                {mean_of(squares), build.number(site.node.real("epsilon"))}, factor);
  const auto given = [&](size_t input, float otherwise) {
    return site.node.has_input(input) ? site.input(input) : build.number(otherwise);
  };
  build.compute("subtract x0 x1; multiply #0 x2; multiply #1 x3; add #2 x4",
                {x, mean, factor, given(1, 1), given(2, 0)}, site.result(order_of(x)));
}

// Has CUDA's kernel for channels that are last compute the node, if its input, seen as
// `pixels`, lies so. The node's scale and bias each have an element for each channel, or are
// absent.
bool normalises_groups(Site& site, const std::optional<Tensor>& pixels, int64_t groups) {
  constexpr int kLanes = 8;
  if (!site.shapes.target().on_cuda() || !pixels || is_empty(*pixels) || pixels->strides[1] != 1 ||
      pixels->shape[1] % kLanes != 0)
    return false;
  const Dims shape(*pixels);
  const Ref x = site.input(0).viewed_as(*pixels);
  const auto vector = [&](size_t input, double otherwise) {
    return site.node.has_input(input) ? site.build.reshaped(site.input(input), {shape[1]})
                                      : site.build.scalar(otherwise, x.dtype).spread({shape[1]});
  };
  const Ref scale = vector(1, 1), bias = vector(2, 0);
  site.build.fill_as(site.result(order_of(site.input(0))), shape, [&](const Ref& result) {
    Call call(ak_group_norm_op(), {&x, &scale, &bias}, result,
              {int_attribute("groups", groups), site.node.attribute("epsilon")});
    set_activation(call, site.node.activation);
    site.build.call(call);
  });
  return true;
}

// Whether the node's scale and bias have one element for each index along axes 1 to `last`.
bool has_channel_vectors(const Query& query, int last) {
  Dims wanted = query.shape(0);
  for (int axis = 0; axis < wanted.size(); ++axis)
    wanted[axis] = axis >= 1 && axis <= last ? wanted[axis] : 1;
  const auto suits = [&](size_t input) {
    return !query.node.has_input(input) || (broadcasts_to(query.shape(input), wanted) &&
                                            query.shape(input).count() == wanted.count());
  };
  return suits(1) && suits(2);
}

// An image for group_norm, whose channels are axes 1 to `last` of the node's input.
std::optional<Tensor> as_image(const Site& site, int last) {
  const Dims& shape = site.shape(0);
  const int64_t channels = last == 1 ? shape[1] : shape[1] * shape[2];
  return restrided(site.input(0), Dims{shape[0], channels, 1, shape.count(last + 1)});
}

void normalise(Site& site, const ak_op* op, int axis) {
  // Instance norm, and group norm with an axis for the groups.
  for (int last = 1; last <= 2 && op == ak_layer_norm_op() && axis == 2; ++last) {
    if (site.shape(0).size() > last + 1 && has_channel_vectors(site, last) &&
        normalises_groups(site, as_image(site, last), site.shape(0)[1]))
      return;
  }
  const Dims &shape = site.shape(0), rows = rows_from(shape, axis);
  constexpr int64_t kFewestAcross = 4096;
  Ref source = site.input(0);
  if (shape.count() >= kFewestAcross && rows.back() > 1 && !repeats(source)) {
    const std::optional<Tensor> view = restrided(source, rows);
    const bool lies_across = !view || view->strides[axis] > 1;
    // A CPU transposes faster than it makes the four more passes.
    if (lies_across && site.build.on_cpu()) {
      source = site.build.arranged(source, {});
    } else if (lies_across && op == ak_layer_norm_op()) {
      return normalise_across(site, axis);
    }
  }
  const auto as_rows = [&](const Ref& value) {
    return site.build.reshaped(value.spread(shape), rows);
  };
  const Ref x = as_rows(source);
  const Ref scale = as_rows(site.node.has_input(1) ? site.input(1) : site.build.scalar(1, x.dtype));
  const std::optional<Ref> bias =
      site.node.has_input(2) ? std::optional(as_rows(site.input(2))) : std::nullopt;
  const Order order = rows.size() == shape.size() ? site.order_like({&source}) : Order();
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

const Dims& rows_of_groups(const Query& query) {
  return query.shapes[static_cast<int>(query.node.integer("rows"))];
}

bool group_norm_suits(const Query& query) {
  const Dims &shape = query.shape(0), &rows = rows_of_groups(query);
  return query.result_shape() == shape &&
         query.shapes[static_cast<int>(query.node.integer("normal"))] == shape &&
         shape.size() > 2 && rows.size() == 3 && rows[0] == shape[0] && rows[1] > 0 &&
         shape[1] % rows[1] == 0 && has_channel_vectors(query, 1);
}

void emit_group_norm(Site& site) {
  if (normalises_groups(site, as_image(site, 1), rows_of_groups(site)[1])) return;
  for (const Node& part : site.node.parts) site.build.Builder::emit(part);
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

const Operators& norm_operators() {
  constexpr ak_attribute kEpsilon = float_attribute("epsilon", 1e-5),
                         kLastAxis = int_attribute("axis", -1);
  static const Operators all{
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
      {"group_norm in pieces",
       0,
       0,
       nullptr,
       nullptr,
       emit_group_norm,
       0,
       0,
       {kEpsilon, int_attribute("rows", 0), int_attribute("normal", 0)},
       group_norm_suits},
      {"batch_norm", 5, 5, check_batch_norm, like_first_input, emit_batch_norm, 0, 0, {kEpsilon}}};
  return all;
}

}  // namespace autokernel::graph
