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

enum WindowAttribute : uint8_t { kStride = 0, kDilation = 2, kPadBefore = 4, kPadAfter = 6 };

// How far the padded input reaches past a first window, along axis 0 or 1 of the image.
int64_t room_for(const Ref& x, const Shape& size, const Attributes& window, int axis) {
  const auto number = [&](int which) {
    return std::clamp<int64_t>(window[which + axis].integer, 0, INT32_MAX);
  };
  return x.shape[2 + axis] + number(kPadBefore) + number(kPadAfter) -
         ((std::clamp<int64_t>(size[axis], 1, INT32_MAX) - 1) * number(kDilation) + 1);
}

int64_t stride_along(const Attributes& window, int axis) {
  return std::max<int64_t>(window[kStride + axis].integer, 1);
}

// Vectors run along the channels, so with enough of them a copy pays.
Ref for_windows(Site& site) {
  const Ref& x = site.input(0);
  return x.shape[1] >= 8 && x.strides[1] != 1 ? site.build.arranged(x, channels_last()) : x;
}

// gemm's kernels are the tuned ones.
Ref convolve_points(Site& site, const Ref& x, const Ref& weights, const Ending& ending) {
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

// For an input with no channels, or nothing but padding. Each output is then its bias.
Shape shape_without_terms(const Ref& x, const Ref& weights, int64_t groups,
                          const Attributes& window) {
  if (groups < 1 || x.shape[1] % groups != 0 || x.shape[1] / groups != weights.shape[1])
    reject("weights of shape ", shape_text(weights), " do not suit an input of ", shape_text(x));
  Shape shape{x.shape[0], weights.shape[0]};
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t room = room_for(x, {weights.shape[2], weights.shape[3]}, window, axis);
    if (room < 0) reject("the window is larger than the padded input, of ", shape_text(x));
    shape.push_back(room / stride_along(window, axis) + 1);
  }
  return shape;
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
  const Ref& x = site.input(0);
  const bool has_no_terms = x.shape[1] * x.shape[2] * x.shape[3] == 0;
  const Shape shape =
      has_no_terms
          ? shape_without_terms(x, weights, groups, attributes)
          : shape_of(infer(ak_conv_op(), {{x, weights, site.inputs[2]}, {}, attributes})[0]);
  std::optional<Ref> bias = site.inputs[2];
  if (bias) bias = site.build.reshaped(*bias, {shape[1], 1, 1});
  const Ending ending(site, bias, shape, 1);
  if (has_no_terms) {
    return {convolve_points(site, Ref(Array(AK_F32, {shape[0], 0, shape[2], shape[3]})),
                            Ref(Array(AK_F32, {shape[1], 0, 1, 1})), ending)};
  }
  if (is_pointwise) return {convolve_points(site, x, weights, ending)};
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
  const Ref& x = site.input(0);
  const bool rounds_up = site.node.integer("ceil_mode", 0) != 0;
  const bool counts_padding = site.node.integer("count_include_pad", 0) != 0;
  // ONNX Runtime divides towards zero. So a window that overhangs by less than a stride still gives
  // an output, as in OCR of a short line, and one that overhangs by less than two gives none.
  Shape shape{x.shape[0], x.shape[1]};
  double counted_share = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t room = room_for(x, size, attributes, axis),
                  stride = stride_along(attributes, axis);
    shape.push_back((room + (rounds_up && room > 0 ? stride - 1 : 0)) / stride + 1);
    const int64_t last_start = (shape.back() - 1) * stride - attributes[kPadBefore + axis].integer;
    if (rounds_up && shape.back() > 1 && last_start >= x.shape[2 + axis]) --shape.back();
    if (room >= 0 || rounds_up || shape.back() != 1) continue;
    attributes[kPadAfter + axis].integer -= room;
    const int64_t overhanging =
        (-room - 1) / std::max<int64_t>(attributes[kDilation + axis].integer, 1) + 1;
    counted_share *= 1 - static_cast<double>(overhanging) / static_cast<double>(size[axis]);
  }
  if (std::min(shape[2], shape[3]) >= 0 && element_count(Tensor(nullptr, AK_F32, shape)) == 0)
    return {Ref(Array(AK_F32, shape))};
  attributes.insert(
      attributes.end(),
      {function(site.node.op == "MaxPool" ? "max" : "average"), int_attribute("size_y", size[0]),
       int_attribute("size_x", size[1]), int_attribute("round_up", rounds_up ? 1 : 0),
       int_attribute("count_padding", counts_padding ? 1 : 0)});
  const Ref result =
      site.build.call(ak_pool_op(), {for_windows(site)}, attributes, channels_last());
  // From opset 19 on, the overhang is no padding.
  if (!counts_padding || site.node.version < 19 || counted_share == 1) return {result};
  return {binary(site, "divide", result, known_scalar(static_cast<float>(counted_share)))};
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
