#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

Ref reduced(Site& site, const char* name, const Ref& x, int64_t axes) {
  return site.build.call(ak_reduce_op(), {x}, {function(name), int_attribute("axes", axes)},
                         Order{});
}

// A bit for each axis from `first` on.
int64_t axes_from(int first, const Ref& x) {
  return (int64_t{1} << x.rank) - (int64_t{1} << first);
}

std::vector<Ref> reduce(Site& site, const char* name) {
  const Ref& x = site.input(0);
  int64_t axes = 0;
  for (const int64_t axis : site.list(1, "axes").value_or(Shape{}))
    axes |= 1 << axis_in(axis, x.rank);
  if (axes == 0 && site.node.integer("noop_with_empty_axes", 0) != 0) return {x};
  if (axes == 0) axes = axes_from(0, x);
  const Ref result = reduced(site, name, x, axes);
  Shape shape;
  for (int axis = 0; axis < x.rank; ++axis) {
    if (((axes >> axis) & 1) == 0 || site.node.integer("keepdims", 1) != 0)
      shape.push_back(result.shape[axis]);
  }
  return {site.build.reshaped(result, shape)};
}

std::vector<Ref> pool_all(Site& site, const char* name) {
  const Ref& x = site.input(0);
  return {reduced(site, name, x, axes_from(axis_in(2, x.rank), x))};
}

// With the axes from `first` on as one.
Ref as_rows(Site& site, const Ref& x, int first) {
  Shape shape(x.shape, x.shape + first + 1);
  for (int axis = first + 1; axis < x.rank; ++axis) shape.back() *= x.shape[axis];
  return site.build.reshaped(x, shape);
}

std::vector<Ref> softmax(Site& site) {
  const Ref& x = site.input(0);
  const bool flattens = site.node.version < 13;
  const int axis = axis_in(site.node.integer("axis", flattens ? 1 : -1), x.rank);
  const Ref result = site.build.call(ak_softmax_op(), {flattens ? as_rows(site, x, axis) : x},
                                     {int_attribute("axis", axis)});
  return {site.build.reshaped(result, shape_of(x))};
}

std::vector<Ref> layer_norm(Site& site) {
  const Ref& x = site.input(0);
  int axis = axis_in(site.node.integer("axis", -1), x.rank);
  if (const Order axes = axes_in(site.node.get("axes", Shape{}), x.rank); !axes.empty()) {
    // It came in pieces, which may have any axes and no scale.
    axis = *std::min_element(axes.begin(), axes.end());
    if (axis + static_cast<int>(axes.size()) != x.rank) decline("its axes are not the last");
    if (!site.inputs[1]) site.inputs[1] = known_scalar(1);
  }
  const float epsilon = site.node.get("epsilon", 1e-5F);
  Inputs rows;
  for (const auto& input : site.inputs) {
    if (input) rows.emplace_back(as_rows(site, broadcast(*input, shape_of(x)), axis));
  }
  std::vector<Ref> results{site.build.reshaped(
      site.build.call(ak_layer_norm_op(), rows, {float_attribute("epsilon", epsilon)}),
      shape_of(x))};
  if (site.node.has_output(1) || site.node.has_output(2))
    results.push_back(reduced(site, "mean", x, axes_from(axis, x)));
  if (site.node.has_output(2)) {
    const Ref centred = binary(site, "subtract", x, results[1]);
    const Ref variance =
        reduced(site, "mean", binary(site, "multiply", centred, centred), axes_from(axis, x));
    results.push_back(binary(site, "power",
                             site.build.call(ak_add_op(), {variance, known_scalar(epsilon)}),
                             known_scalar(-0.5F)));
  }
  return results;
}

void check_layer_norm(const Candidate& candidate) {
  takes_f32(candidate);
  if (candidate.node.integer("stash_type", 1) != 1) decline("its statistics are not f32");
}

std::vector<Ref> batch_norm(Site& site) {
  const Ref x = site.input(0);
  if (x.rank == 1) site.inputs[0] = site.build.reshaped(x, {x.shape[0], 1});
  const Ref result = site.build.call(ak_batch_norm_op(), site.inputs,
                                     {float_attribute("epsilon", site.node.get("epsilon", 1e-5F))});
  return {site.build.reshaped(result, shape_of(x))};
}

void check_batch_norm(const Candidate& candidate) {
  takes_f32(candidate);
  if (candidate.node.outputs.size() > 1 || candidate.node.integer("training_mode", 0) != 0)
    decline("it is in training mode");
  if (candidate.node.integer("spatial", 1) == 0) decline("it has statistics for each pixel");
}

}  // namespace

const Rules& reduction_rules() {
  static const Rules rules{
      {"ReduceSum", 1, takes_f32_first, [](Site& s) { return reduce(s, "sum"); }, 0b10},
      {"ReduceMean", 1, takes_f32_first, [](Site& s) { return reduce(s, "mean"); }, 0b10},
      {"ReduceMax", 1, takes_f32_first, [](Site& s) { return reduce(s, "max"); }, 0b10},
      {"GlobalAveragePool", 1, takes_f32, [](Site& s) { return pool_all(s, "mean"); }},
      {"GlobalMaxPool", 1, takes_f32, [](Site& s) { return pool_all(s, "max"); }},
      {"Softmax", 1, takes_f32, softmax},
      {"LayerNormalization", 1, check_layer_norm, layer_norm},
      {"BatchNormalization", 7, check_batch_norm, batch_norm}};
  return rules;
}

}  // namespace autokernel::graph
