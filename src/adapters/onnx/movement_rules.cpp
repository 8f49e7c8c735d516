#include "src/adapters/onnx/rule.h"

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

}  // namespace

const Rules& movement_rules() {
  static const Rules rules{{"Identity", 1, takes_any_type, as("identity")},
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
                           {"Shape", 1, takes_any_type, shape},
                           {"Size", 1, takes_any_type,
                            [](Site& s) { s.give("product", {s.step("shape", s.inputs())}); }},
                           {"ConstantOfShape", 9, takes_any_type, constant_of_shape, 0b1}};
  return rules;
}

}  // namespace autokernel::onnx
