#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {
namespace {

void gemm(Site& site) {
  const auto factor = [&](size_t index, const char* flag) {
    const bool stays = site.node.integer(flag, 0) == 0;
    return stays ? site.in(index) : site.step("transpose", {site.in(index)});
  };
  const auto times = [&](const std::string& value, const char* name) {
    return site.node.get(name, 1.0F) == 1 ? value
                                          : site.step("multiply", {value, site.number(name, 1)});
  };
  const Graph::Names factors{factor(0, "transA"), factor(1, "transB")};
  const bool adds = site.node.has_input(2) && site.node.get("beta", 1.0F) != 0;
  if (!adds && site.node.get("alpha", 1.0F) == 1) return site.give("matmul", factors);
  const std::string sums = times(site.step("matmul", factors), "alpha");
  if (!adds) return site.give("identity", {sums});
  site.give("add", {sums, times(site.in(2), "beta")});
}

// A CPU can also pick from bytes.
bool picks_bytes(const Candidate& candidate) {
  const Node& node = candidate.node;
  const bool picks = node.op == "MaxPool" ||
                     (node.op == "Resize" && node.text("mode", "nearest") == "nearest" &&
                      node.text("coordinate_transformation_mode", "") != "tf_crop_and_resize");
  const DLDataType type = *candidate.input(0).type;
  return picks && !candidate.model.is_for_gpu && (same_type(type, AK_U8) || same_type(type, AK_I8));
}

void check_window(const Candidate& candidate) {
  if (!picks_bytes(candidate)) takes_f32(candidate);
  const size_t axes = candidate.node.get("kernel_shape", Shape{}).size();
  const bool has_planes =
      candidate.input(0).rank == 4 || (candidate.node.has_input(1) && candidate.input(1).rank == 4);
  if (axes != 2 && !(candidate.node.op == "Conv" && has_planes))
    decline("it is not known to be 2-D");
  if (candidate.node.has_output(1)) decline("it gives indices");
  window_of(candidate.node);
}

void conv(Site& site) { site.give("conv", site.inputs(), filter_window_of(site.node)); }
void pool(Site& site) { site.give("pool", site.inputs(), pooling_of(site.node)); }

Attributes reduction_from(const char* function, int64_t axis) {
  return {string_attribute("function", function), int_attribute("from_axis", axis)};
}

Attributes axes_of_reduction(const Node& node) {
  return {
      int_attribute("from_axis", node.integer("noop_with_empty_axes", 0) != 0 ? AK_MAX_RANK : 0),
      int_attribute("keep_axes", node.integer("keepdims", 1))};
}

std::function<void(Site&)> reduce(const char* function) {
  return [function](Site& site) {
    Attributes attributes = axes_of_reduction(site.node);
    attributes.push_back(string_attribute("function", function));
    site.give("reduce", {site.in(0), site.list(1, "axes")}, attributes);
  };
}

void integer_sum(Site& site) {
  site.give("integer_sum", {site.in(0), site.list(1, "axes")}, axes_of_reduction(site.node));
}

// The host sums it before the kernels run, which suits a mask that is fed.
void check_mask_sum(const Candidate& candidate) {
  candidate.require_input(0, {AK_I64, AK_I32});
  candidate.require_rank(0, 0, 2);
  if (candidate.input(0).is_computed) decline("it sums integers that another node gives");
}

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
  const Attributes mean = reduction_from("mean", axis);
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

void check_resize(const Candidate& candidate) {
  if (!picks_bytes(candidate)) takes_f32_first(candidate);
  const std::string mode = candidate.node.text("mode", "nearest");
  if (mode != "nearest" && mode != "linear")
    decline("its mode is ", mode, "; expected nearest or linear");
}

void resize(Site& site) {
  const Node& node = site.node;
  const std::string mode = node.text("mode", "nearest"),
                    aspect = node.text("keep_aspect_ratio_policy", "stretch");
  const std::string coordinates = node.text("coordinate_transformation_mode", "half_pixel");
  const std::string rounding = node.text("nearest_mode", "round_prefer_floor");
  // Without a mode, ONNX Runtime rounds as opset 10 did.
  site.give(
      "resize", {site.in(0), site.in(2), site.in(3), site.list(4, "axes"), site.in(1)},
      {string_attribute("mode", mode.c_str()), string_attribute("coordinates", coordinates.c_str()),
       string_attribute("rounding", rounding.empty() ? "by_scale" : rounding.c_str()),
       string_attribute("aspect", aspect.c_str()),
       int_attribute("antialias", node.integer("antialias", 0)),
       int_attribute("exclude_outside", node.integer("exclude_outside", 0)),
       float_attribute("outside", node.get("extrapolation_value", 0.0F))});
}

}  // namespace

Attributes window_of(const Node& node) {
  const Shape strides = node.get("strides", Shape{1, 1}),
              dilations = node.get("dilations", Shape{1, 1});
  const std::string padding = node.text("auto_pad", "NOTSET");
  const Shape pads = padding == "NOTSET" || padding.empty() ? node.get("pads", Shape(4)) : Shape(4);
  if (strides.size() != 2 || dilations.size() != 2 || pads.size() != 4)
    decline("it is not known to be 2-D");
  return {int_attribute("stride_y", strides[0]),
          int_attribute("stride_x", strides[1]),
          int_attribute("dilation_y", dilations[0]),
          int_attribute("dilation_x", dilations[1]),
          int_attribute("pad_top", pads[0]),
          int_attribute("pad_left", pads[1]),
          int_attribute("pad_bottom", pads[2]),
          int_attribute("pad_right", pads[3]),
          string_attribute("padding", padding == "SAME_UPPER"   ? "same"
                                      : padding == "SAME_LOWER" ? "same_lower"
                                                                : "explicit")};
}

Attributes filter_window_of(const Node& node) {
  Attributes attributes = window_of(node);
  attributes.push_back(int_attribute("groups", node.integer("group", 1)));
  return attributes;
}

Attributes pooling_of(const Node& node) {
  const Shape size = node.get("kernel_shape", Shape{});
  Attributes attributes = window_of(node);
  // ONNX Runtime lets a window overhang a short input. From opset 19 on, that part is no padding.
  attributes.insert(attributes.end(),
                    {string_attribute("function", node.op == "MaxPool" ? "max" : "average"),
                     int_attribute("size_y", size[0]), int_attribute("size_x", size[1]),
                     int_attribute("round_up", node.integer("ceil_mode", 0)),
                     int_attribute("count_padding", node.integer("count_include_pad", 0)),
                     string_attribute("overhang", node.version < 19 ? "pad" : "skip")});
  return attributes;
}

const Rules& layer_rules() {
  static const Rules rules{
      {"MatMul", 1, takes_f32, as("matmul")},
      {"Gemm", 7, takes_f32, gemm},
      {"Conv", 1, check_window, conv},
      {"MaxPool", 1, check_window, pool},
      {"AveragePool", 1, check_window, pool},
      {"ReduceSum", 1, takes_f32_first, reduce("sum"), 0b10},
      {"ReduceSum", 1, check_mask_sum, integer_sum, 0b11},
      {"ReduceMean", 1, takes_f32_first, reduce("mean"), 0b10},
      {"ReduceMax", 1, takes_f32_first, reduce("max"), 0b10},
      {"GlobalAveragePool", 1, takes_f32,
       [](Site& s) { s.give("reduce", s.inputs(), reduction_from("mean", 2)); }},
      {"GlobalMaxPool", 1, takes_f32,
       [](Site& s) { s.give("reduce", s.inputs(), reduction_from("max", 2)); }},
      {"Softmax", 1, takes_f32, softmax},
      {"LayerNormalization", 1, check_layer_norm, layer_norm},
      {"RMSNormalization", 23, check_rms_norm, rms_norm},
      {"SimplifiedLayerNormalization", 1, check_rms_norm, rms_norm},
      {"BatchNormalization", 7, check_batch_norm,
       [](Site& s) { s.give("batch_norm", s.inputs(), {epsilon_of(s.node)}); }},
      {"Resize", 11, check_resize, resize, 0b1110}};
  return rules;
}

}  // namespace autokernel::onnx
