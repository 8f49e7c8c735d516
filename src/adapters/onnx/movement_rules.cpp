#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

std::function<void(Site&)> along_axis(const char* op, int64_t usual) {
  return [=](Site& site) {
    site.give(op, site.inputs(), {int_attribute("axis", site.node.integer("axis", usual))});
  };
}

std::function<void(Site&)> with_list(const char* op, const char* name) {
  return [=](Site& site) { site.give(op, {site.in(0), site.list(1, name)}); };
}

void reshape(Site& site) {
  site.give("reshape", site.inputs(),
            {int_attribute("copy_zeros", site.node.integer("allowzero", 0) == 0 ? 1 : 0)});
}

void slice(Site& site) {
  site.give("slice", {site.in(0), site.list(1, "starts"), site.list(2, "ends"),
                      site.list(3, "axes"), site.in(4)});
}

void split(Site& site) {
  site.add({"split",
            {site.in(0), site.list(1, "split")},
            site.outputs(),
            {int_attribute("axis", site.node.integer("axis", 0)),
             int_attribute("uneven", site.node.version >= 18 ? 1 : 0)}});
}

void shape(Site& site) {
  site.give("shape", site.inputs(),
            {int_attribute("start", site.node.integer("start", 0)),
             int_attribute("end", site.node.integer("end", AK_MAX_RANK))});
}

void constant_of_shape(Site& site) {
  const Element value = site.node.get("value", Element{AK_F32, 0});
  site.give("broadcast", {site.graph.constant(Tensor(&value.bits, value.type, {})), site.in(0)});
}

// An axis that is not repeated, or has one element, costs no copy.
void tile(Site& site) {
  const int rank = site.input(0).rank;
  std::string result = site.in(0);
  for (int axis = 0; axis < rank; ++axis) {
    const auto shape_with = [&](const std::string& middle) {
      return site.step("concat",
                       {site.step("shape", {result}, {int_attribute("end", axis)}), middle,
                        site.step("shape", {result}, {int_attribute("start", axis + 1)})});
    };
    const std::string extent = site.extent(result, axis);
    const std::string times =
        site.part(site.in(1), 0, site.graph.list({axis}), site.graph.list({axis + 1}));
    const std::string repeated =
        site.step("broadcast", {site.step("unsqueeze", {result, site.graph.list({axis})}),
                                shape_with(site.step("concat", {times, extent}))});
    result = site.step("reshape", {repeated, shape_with(site.step("multiply", {times, extent}))});
  }
  site.give("identity", {result});
}

void pad(Site& site) {
  const std::string mode = site.node.text("mode", "constant");
  Expression value = operand(site, 2);
  if (site.node.version < 11)
    value = Expression(site, site.number("value", 0)).as(*site.input(0).type);
  site.give("pad", {site.in(0), site.list(1, "pads"), value.name(), site.in(3)},
            {string_attribute("mode", mode.c_str())});
}

// These two leave the channels last in memory, as convolutions do.
Expression depth_to_space(Site& site, const Expression& x) {
  const int64_t size = site.node.integer("blocksize", 1);
  const Expression block = x.list({size, size}),
                   channels = x.extent(1)("quotient", {x.integer(size * size)});
  const Expression pixels =
      site.node.text("mode", "DCR") == "DCR"
          ? x.reshaped({x.extent(0), block, channels, x.extents(2)}).transposed({0, 4, 1, 5, 2, 3})
          : x.reshaped({x.extent(0), channels, block, x.extents(2)}).transposed({0, 4, 2, 5, 3, 1});
  return pixels.reshaped({x.extent(0), x.extents(2) * block, channels}).transposed({0, 3, 1, 2});
}

Expression space_to_depth(Site& site, const Expression& x) {
  const Expression size = x.list({site.node.integer("blocksize", 1)}),
                   blocks = x.extents(2)("quotient", {size});
  const Expression split =
      x.reshaped({x.extents(0, 2), blocks.part(0, 0, 1), size, blocks.part(0, 1), size});
  const Expression pixels = split.transposed(
      site.node.text("mode", "DCR") == "DCR" ? Shape{0, 2, 4, 3, 5, 1} : Shape{0, 2, 4, 1, 3, 5});
  return pixels.reshaped({pixels.extents(0, 3), pixels.count(3)}).transposed({0, 3, 1, 2});
}

}  // namespace

const Rules& movement_rules() {
  static const Rules rules{
      {"Identity", 1, takes_any_type, as("identity")},
      {"Reshape", 5, takes_any_type, reshape, 0b10},
      {"Flatten", 1, takes_any_type, along_axis("flatten", 1)},
      {"Squeeze", 1, takes_any_type, with_list("squeeze", "axes"), 0b10},
      {"Unsqueeze", 1, takes_any_type, with_list("unsqueeze", "axes"), 0b10},
      {"Transpose", 1, takes_any_type, with_list("transpose", "perm")},
      {"Expand", 8, takes_any_type, as("broadcast"), 0b10},
      {"Slice", 1, takes_any_type, slice, 0b11110},
      {"Split", 2, takes_any_type, split, 0b10},
      {"Concat", 4, takes_any_type, along_axis("concat", 0)},
      {"Gather", 1, takes_any_type, along_axis("gather", 0)},
      {"Tile", 6, [](const Candidate& c) { c.require_rank(0, 0, AK_MAX_RANK - 1); }, tile, 0b10},
      {"Pad", 2, takes_any_type, pad, 0b1010},
      {"DepthToSpace", 1, takes_any_type, formula(depth_to_space)},
      {"SpaceToDepth", 1, takes_any_type, formula(space_to_depth)},
      {"Shape", 1, takes_any_type, shape},
      {"Size", 1, takes_any_type,
       [](Site& s) { s.give("product", {s.step("shape", s.inputs())}); }},
      {"ConstantOfShape", 9, takes_any_type, constant_of_shape, 0b1}};
  return rules;
}

}  // namespace autokernel::onnx
