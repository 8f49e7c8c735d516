// Softmax and normalisation.
#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

void softmax(Site& site) {
  const bool flattens = site.node.version < 13;
  site.give("softmax", site.inputs(),
            {int_attribute("axis", site.node.integer("axis", flattens ? 1 : -1)),
             int_attribute("flatten", flattens ? 1 : 0)});
}

ak_attribute epsilon_of(const Node& node) {
  return float_attribute("epsilon", node.get("epsilon", 1e-5F));
}

void layer_norm(Site& site) {
  const int64_t axis = site.node.integer("axis", -1);
  const Attributes mean = {string_attribute("function", "mean"), int_attribute("from_axis", axis)};
  site.give("layer_norm", site.inputs(), {int_attribute("axis", axis), epsilon_of(site.node)});
  if (site.node.has_output(1)) site.give("reduce", {site.in(0)}, mean, 1);
  if (!site.node.has_output(2)) return;
  const std::string centred =
      site.step("subtract", {site.in(0), site.step("reduce", {site.in(0)}, mean)});
  const std::string variance =
      site.step("reduce", {site.step("multiply", {centred, centred})}, mean);
  site.give("power",
            {site.step("add", {variance, site.number("epsilon", 1e-5F)}), site.graph.number(-0.5F)},
            {}, 2);
}

void check_layer_norm(const Candidate& candidate) {
  takes_f32(candidate);
  if (candidate.node.integer("stash_type", 1) != 1) decline("its statistics are not f32");
  if (candidate.input(0).type->bits == 16 &&
      (candidate.node.has_output(1) || candidate.node.has_output(2)))
    decline("it gives the statistics of narrower floats");
}

void rms_norm(Site& site) {
  site.give_as_declared(
      "rms_norm", site.inputs(),
      {int_attribute("axis", site.node.integer("axis", -1)), epsilon_of(site.node)},
      *site.input(0).type);
}

void check_rms_norm(const Candidate& candidate) {
  takes_f32(candidate);
  if (candidate.node.has_output(1)) decline("it gives its statistics");
}

void check_batch_norm(const Candidate& candidate) {
  takes_f32(candidate);
  if (candidate.node.outputs.size() > 1 || candidate.node.integer("training_mode", 0) != 0)
    decline("it is in training mode");
  if (candidate.node.integer("spatial", 1) == 0) decline("it has statistics for each pixel");
}

// Before opset 13, the axes from `axis` on count as one.
template <class Along>
std::function<void(Site&)> along_rows(Along along) {
  return formula([along](Site& site, const Expression& x) {
    if (site.node.version >= 13) return along(x, site.node.integer("axis", -1));
    const Expression rows = x("flatten", {}, {int_attribute("axis", site.node.integer("axis", 1))});
    return along(rows, 1).reshaped({x.extents()});
  });
}

Expression log_softmax(const Expression& x, int64_t axis) {
  const Expression shifted = x - x.reduced("max", {axis});
  return shifted - shifted("exp").reduced("sum", {axis})("log");
}

// A 1 where the running count of maxima first reaches it.
Expression hardmax(const Expression& x, int64_t axis) {
  const Expression is_peak = (x == x.reduced("max", {axis})).as(AK_F32);
  return is_peak * (is_peak("scan", {x.integer(axis)}) == 1).as(AK_F32);
}

void check_channels(const Candidate& candidate) {
  takes_f32(candidate);
  candidate.require_rank(0, 2, AK_MAX_RANK - 1);
}

// Those of x's channels that share statistics are along axis 2, or it has only the pixels from
// there on.
Expression normalised_groups(Site& site, const Expression& x, Shape vector_shape, int rank) {
  vector_shape.resize(rank - 1, 1);
  return x("layer_norm",
           {operand(site, 1).shaped(vector_shape), operand(site, 2).shaped(vector_shape)},
           {int_attribute("axis", 2), epsilon_of(site.node)});
}

Expression instance_norm(Site& site, const Expression& x) {
  if (site.input(0).rank >= 3) return normalised_groups(site, x, {-1}, site.input(0).rank);
  const Expression rows = x.reshaped({x.extents(0, 2), x.count(2)});
  return normalised_groups(site, rows, {-1}, 3).reshaped({x.extents()});
}

// The scale is for each channel or, in opset 18, for each group.
Expression group_norm(Site& site, const Expression& x) {
  const int64_t groups = site.node.integer("num_groups", 1);
  const Expression grouped = x.reshaped(
      {x.extent(0), x.list({groups}), x.extent(1)("quotient", {x.integer(groups)}), x.extents(2)});
  return normalised_groups(site, grouped, {groups, -1}, site.input(0).rank + 1)
      .reshaped({x.extents()});
}

Expression lp_norm(Site& site, const Expression& x) {
  const Shape axes{site.node.integer("axis", -1)};
  const Expression norm = site.node.integer("p", 2) == 1 ? x("abs").reduced("sum", axes)
                                                         : (x * x).reduced("sum", axes)("sqrt");
  return where(norm == 0, x.number(0), x / norm);
}

Expression mean_variance_norm(Site& site, const Expression& x) {
  const Shape axes = site.node.get("axes", Shape{0, 2, 3});
  const Expression centred = x - x.reduced("mean", axes);
  return centred /
         ((centred * centred).reduced("mean", axes)("sqrt") + site.node.get("epsilon", 1e-9F));
}

Expression local_response_norm(Site& site, const Expression& x) {
  const Node& node = site.node;
  const int64_t size = node.integer("size", 1);
  const Expression squares =
      (x * x)("pad", {x.list({(size - 1) / 2, size / 2}), x.absent(), x.list({1})});
  const Expression means =
      squares("unfold", {x.integer(size)}, {int_attribute("axis", 1)}).reduced("mean", {-1}, false);
  return x * (means * node.get("alpha", 1e-4F) + node.get("bias", 1.0F))(
                 "power", {x.number(-node.get("beta", 0.75F))});
}

}  // namespace

const Rules& norm_rules() {
  static const Rules rules{
      {"Softmax", 1, takes_f32, softmax},
      {"LogSoftmax", 1, takes_f32, along_rows(log_softmax)},
      {"Hardmax", 1, takes_f32, along_rows(hardmax)},
      {"LayerNormalization", 1, check_layer_norm, layer_norm},
      {"RMSNormalization", 23, check_rms_norm, rms_norm},
      {"SimplifiedLayerNormalization", 1, check_rms_norm, rms_norm},
      {"BatchNormalization", 7, check_batch_norm,
       [](Site& s) { s.give("batch_norm", s.inputs(), {epsilon_of(s.node)}); }},
      {"InstanceNormalization", 6, takes_f32, formula(instance_norm)},
      {"GroupNormalization", 18, check_channels, formula(group_norm)},
      {"LpNormalization", 1, takes_f32, formula(lp_norm)},
      {"MeanVarianceNormalization", 9, takes_f32, formula(mean_variance_norm)},
      {"LRN", 1, check_channels, formula(local_response_norm)}};
  return rules;
}

}  // namespace autokernel::onnx
