// Ops that read images between their pixels.
#include <numeric>

#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

void check_resize(const Candidate& candidate) {
  if (!picks_bytes(candidate)) takes_f32_first(candidate);
  const std::string mode = candidate.node.text("mode", "nearest");
  if (mode != "nearest" && mode != "linear" && mode != "cubic")
    decline("its mode is ", mode, "; expected nearest, linear or cubic");
}

// Upsample, and Resize in opset 10.
void upsample(Site& site) {
  const std::string mode = site.node.text("mode", "nearest");
  const auto scales = site.node.get("scales", std::vector<float>());
  site.give(
      "resize",
      {site.in(0), scales.empty() ? site.in(1)
                                  : site.graph.constant(Tensor(
                                        scales.data(), {static_cast<int64_t>(scales.size())}))},
      {string_attribute("mode", mode.c_str()), string_attribute("coordinates", "asymmetric"),
       string_attribute("rounding", "by_scale")});
}

void resize(Site& site) {
  const Node& node = site.node;
  if (node.version < 11) return upsample(site);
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
       float_attribute("cubic_coefficient", node.get("cubic_coeff_a", -0.75F)),
       float_attribute("outside", node.get("extrapolation_value", 0.0F))});
}

void check_grid_sample(const Candidate& candidate) {
  takes_f32(candidate);
  if (candidate.node.version >= 20)
    candidate.require_rank(candidate.input(0).rank < 0 ? 1 : 0, 4, 5);
}

void grid_sample(Site& site) {
  const std::string mode = site.node.text("mode", "linear"),
                    padding = site.node.text("padding_mode", "zeros");
  site.give("grid_sample", site.inputs(),
            {string_attribute("mode", mode.c_str() + (mode.rfind("bi", 0) == 0 ? 2 : 0)),
             string_attribute("padding", padding.c_str()),
             int_attribute("align_corners", site.node.integer("align_corners", 0))});
}

void check_affine_grid(const Candidate& candidate) {
  takes_f32_first(candidate);
  const int64_t extents = candidate.input(1).elements;
  if (extents != 4 && extents != 5) decline("it is not known to be 2-D or 3-D");
}

// The last column of each matrix, plus each other times the coordinates along its axis.
Expression affine_grid(Site& site, const Expression& matrices) {
  const int64_t axes = site.input(1).elements - 2;
  const bool aligns = site.node.integer("align_corners", 0) != 0;
  const auto column = [&](int64_t index) {
    Shape middle(axes);
    std::iota(middle.begin(), middle.end(), 1);
    return matrices.at(2, index).unsqueezed(middle);
  };
  Expression points = column(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Expression extent = operand(site, 1).at(0, 2 + axis), size = extent.as(AK_F32);
    const Expression doubled = extent.counted().as(AK_F32) * 2;
    Shape shape(axes - axis + 1, 1);
    shape[0] = -1;
    const Expression places =
        aligns ? doubled / (size - 1)("maximum", {size.number(1)}) - 1 : (doubled + 1) / size - 1;
    points = points + places.shaped(shape) * column(axes - 1 - axis);
  }
  return points;
}

}  // namespace

bool picks_bytes(const Candidate& candidate) {
  const Node& node = candidate.node;
  const bool picks = node.op == "MaxPool" ||
                     (node.op == "Resize" && node.text("mode", "nearest") == "nearest" &&
                      node.text("coordinate_transformation_mode", "") != "tf_crop_and_resize");
  const DLDataType type = *candidate.input(0).type;
  return picks && !candidate.model.is_for_gpu && (same_type(type, AK_U8) || same_type(type, AK_I8));
}

const Rules& resize_rules() {
  static const Rules rules{{"Resize", 10, check_resize, resize, 0b1110},
                           {"Upsample", 7, check_resize, upsample, 0b10},
                           {"GridSample", 16, check_grid_sample, grid_sample},
                           {"AffineGrid", 20, check_affine_grid, formula(affine_grid), 0b10}};
  return rules;
}

}  // namespace autokernel::onnx
