// Convolution, and the pooling that shares its windows.
#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

// The window's attributes, with auto_pad worked out.
Attributes window_of(const Site& site, const Shape& size) {
  const Ref& x = site.input(0);
  const Shape strides = site.node.get("strides", Shape{1, 1}),
              dilations = site.node.get("dilations", Shape{1, 1});
  Shape pads = site.node.get("pads", Shape(4));
  if (x.rank != 4 || size.size() != 2 || strides.size() != 2 || dilations.size() != 2 ||
      pads.size() != 4) {
    reject("the input has shape ", shape_text(x), "; expected 4 axes, and a window with 2");
  }
  const std::string padding = site.node.text("auto_pad", "NOTSET");
  if (padding == "VALID") pads = Shape(4);
  for (int axis = 0; axis < 2 && padding.rfind("SAME", 0) == 0; ++axis) {
    const auto bounded = [](int64_t value) { return std::clamp<int64_t>(value, 1, INT32_MAX); };
    const int64_t last_start = (x.shape[2 + axis] - 1) / bounded(strides[axis]) * strides[axis];
    const int64_t total = std::max<int64_t>(
        last_start + (bounded(size[axis]) - 1) * bounded(dilations[axis]) + 1 - x.shape[2 + axis],
        0);
    pads[axis] = (total + (padding == "SAME_LOWER" ? 1 : 0)) / 2;
    pads[axis + 2] = total - pads[axis];
  }
  return {int_attribute("stride_y", strides[0]),     int_attribute("stride_x", strides[1]),
          int_attribute("dilation_y", dilations[0]), int_attribute("dilation_x", dilations[1]),
          int_attribute("pad_top", pads[0]),         int_attribute("pad_left", pads[1]),
          int_attribute("pad_bottom", pads[2]),      int_attribute("pad_right", pads[3])};
}

// Vectors run along the channels, so with enough of them a copy pays.
Ref for_windows(Site& site) {
  const Ref& x = site.input(0);
  return x.shape[1] >= 8 && x.strides[1] != 1 ? site.build.arranged(x, channels_last()) : x;
}

// gemm's kernels are the tuned ones.
Ref convolve_points(Site& site, const Ending& ending) {
  const Ref &x = site.input(0), &weights = site.input(1);
  const auto as_rows = [&](const Ref& images) {
    return site.build.reshaped(
        images.viewed_as(permuted(images, channels_last())),
        {images.shape[0], images.shape[2] * images.shape[3], images.shape[1]});
  };
  const Ref matrix = site.build.reshaped(weights, {weights.shape[0], weights.shape[1]});
  Inputs inputs{as_rows(x), matrix.viewed_as(matrix.transposed(0, 1)), ending.bias};
  if (ending.residual) inputs.emplace_back(as_rows(*ending.residual));
  const Ref result =
      site.build.reshaped(site.build.call(ak_gemm_op(), inputs, ending.attributes, Order{}),
                          {x.shape[0], x.shape[2], x.shape[3], weights.shape[0]});
  return result.viewed_as(permuted(result, {0, 3, 1, 2}));
}

std::vector<Ref> convolve(Site& site) {
  site.inputs.resize(std::max(site.inputs.size(), kFirstAddend));
  const Ref& weights = site.input(1);
  if (weights.rank != 4)
    reject("the weights have shape ", shape_text(weights), "; expected 4 axes");
  Attributes attributes = window_of(site, {weights.shape[2], weights.shape[3]});
  const int64_t groups = site.node.integer("group", 1);
  const auto is_zero = [](const ak_attribute& pad) { return pad.integer == 0; };
  const bool is_pointwise = groups == 1 && weights.shape[2] * weights.shape[3] == 1 &&
                            attributes[0].integer == 1 && attributes[1].integer == 1 &&
                            std::all_of(attributes.begin() + 4, attributes.end(), is_zero);
  attributes.push_back(int_attribute("groups", groups));
  const Shape shape =
      shape_of(infer(ak_conv_op(), {{site.input(0), weights, site.inputs[2]}, {}, attributes})[0]);
  std::optional<Ref> bias = site.inputs[2];
  if (bias) bias = site.build.reshaped(*bias, {shape[1], 1, 1});
  const Ending ending(site, bias, shape, 1);
  if (is_pointwise) return {convolve_points(site, ending)};
  attributes.insert(attributes.end(), ending.attributes.begin(), ending.attributes.end());
  const Allowances& allowed = site.build.allowed();
  attributes.insert(attributes.end(), {int_attribute("allow_f16", allowed.f16 ? 1 : 0),
                                       int_attribute("allow_winograd", allowed.winograd ? 1 : 0)});
  return {site.build.call(ak_conv_op(), {for_windows(site), weights, ending.bias, ending.residual},
                          attributes, channels_last())};
}

std::vector<Ref> pool(Site& site) {
  const Shape size = site.node.get("kernel_shape", Shape{});
  Attributes attributes = window_of(site, size);
  attributes.insert(attributes.end(),
                    {function(site.node.op == "MaxPool" ? "max" : "average"),
                     int_attribute("size_y", size[0]), int_attribute("size_x", size[1]),
                     int_attribute("round_up", site.node.integer("ceil_mode", 0)),
                     int_attribute("count_padding", site.node.integer("count_include_pad", 0))});
  return {site.build.call(ak_pool_op(), {for_windows(site)}, attributes, channels_last())};
}

void check_window(const Candidate& candidate) {
  takes_f32(candidate);
  const bool has_planes = candidate.node.get("kernel_shape", Shape{}).size() == 2 ||
                          candidate.input(0).rank == 4 ||
                          (candidate.node.has_input(1) && candidate.input(1).rank == 4);
  if (!has_planes) decline("it is not known to be 2-D");
  if (candidate.node.has_output(1)) decline("it gives indices");
}

}  // namespace

const Rules& window_rules() {
  static const Rules rules{{"Conv", 1, check_window, convolve},
                           {"MaxPool", 1, check_window, pool},
                           {"AveragePool", 1, check_window, pool}};
  return rules;
}

}  // namespace autokernel::graph
