#include "src/codegen/definition.h"

#include <iomanip>

#include "schedules/default.h"
#include "schedules/funcs.h"
#include "src/codegen/elementwise.h"
#include "src/codegen/roles.h"
#include "src/codegen/text.h"

namespace autokernel::codegen {
namespace {

using Halide::Expr;
using Halide::Parameter;
using schedules::for_each_node;

bool computes_in_floats(const Instance& instance) {
  bool found = false;
  for (const ir::Function& func : schedules::funcs_of(instance.pipeline)) {
    for (const ir::Definition& stage : schedules::stages_of(func)) {
      for_each_node<ir::Cast>(
          stage, [&](const ir::Cast* cast) { found |= cast->value.type().is_float(); });
    }
  }
  return found;
}

// As a resize does, which then weighs its pixels by the coordinate's last bits.
bool has_float_coordinates(const Instance& instance) {
  bool found = false;
  for (const ir::Function& func : schedules::funcs_of(instance.pipeline)) {
    for (const ir::Definition& stage : schedules::stages_of(func)) {
      for_each_node<ir::Cast>(stage, [&](const ir::Cast* cast) {
        for (const std::string& axis : func.args())
          found |= cast->type.is_float() && !schedules::reads_func(cast->value) &&
                   ir::expr_uses_var(cast->value, axis);
      });
    }
  }
  return found;
}

bool has_other_schedule(const Settings& settings, const std::string& types) {
  const std::vector<std::string> names = ir::split_string(settings["targets"], ",");
  return !settings["autoscheduler"].empty() ||
         std::any_of(names.begin(), names.end(), [&](const std::string& name) {
           const Halide::Target target(name);
           return schedules::has_schedule_for(Instance(settings, types, target).pipeline, target);
         });
}

std::string signature(const Settings& settings, const std::string& declared,
                      const Instance& instance) {
  std::string types;
  for (const Parameter& buffer : instance.buffers()) {
    const Halide::Type type = instance.element_type(buffer);
    types += text_of("{", static_cast<int>(type.code()), ", ", type.bits(), ", 1}, ");
  }
  const std::string kernel = text_of("&", settings["symbol"], "_", declared);
  return text_of("{{", types, "}, ", kernel, "_shape_baseline_kernel, ", kernel,
                 "_reference_baseline_kernel, ", std::boolalpha, computes_in_floats(instance), ", ",
                 has_float_coordinates(instance), "},\n");
}

std::string attribute(const Parameter& scalar) {
  const Expr given =
      scalar.default_value().defined() ? ir::simplify(scalar.default_value()) : Expr();
  const auto range =
      text_of(scalar.type().is_float() ? "a float" : "an integer",
              scalar.min_value().defined() ? text_of(", at least ", scalar.min_value()) : "",
              scalar.max_value().defined() ? text_of(", at most ", scalar.max_value()) : "");
  const double real = ir::as_const_float(given).value_or(0);
  const std::string value = std::isfinite(real) ? text_of(std::hexfloat, real)
                                                : text_of(real < 0 ? "-" : "", "__builtin_",
                                                          std::isnan(real) ? "nan(\"\")" : "inf()");
  return text_of("{{", literal(scalar.name()), ", ",
                 scalar.type().is_float() ? "AK_ATTRIBUTE_FLOAT" : "AK_ATTRIBUTE_INT", ", ",
                 ir::as_const_int(given).value_or(0), ", ", value, ", nullptr}, ", literal(range),
                 "},\n");
}

std::string definition(const Settings& settings) {
  const std::vector<std::string> all_types = ir::split_string(settings["types"], ",");
  const Halide::Target target(ir::split_string(settings["targets"], ",")[0]);
  const Instance first(settings, all_types[0], target);
  if (first.scalars.size() > 16) throw std::runtime_error("an op has at most 16 attributes");
  bool elementwise = true;
  bool scheduled = false;
  std::string signatures;
  for (const std::string& types : all_types) {
    const Instance instance(settings, types, target);
    elementwise &= why_not_elementwise(instance).empty();
    scheduled |= has_other_schedule(settings, types);
    signatures += signature(settings, types, instance);
  }
  // Other schedules may compute an element twice, and a second output would read the first.
  const bool in_place = elementwise && !scheduled && first.outputs.size() == 1;

  std::string operands;
  std::string extents;
  const std::vector<Parameter> buffers = first.buffers();
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Parameter& buffer = buffers[i];
    operands += text_of(
        "{", literal(buffer.name()), ", ",
        literal(elementwise ? "of any rank, with broadcasting"
                            : text_of("of rank ", buffer.dimensions(), ", after any batch axes")),
        ", ", in_place && i < first.inputs.size() ? "AK_OPERAND_IN_PLACE" : "0", "},\n");
    extents += '{';
    for (int axis = 0; axis < buffer.dimensions(); ++axis)
      extents += text_of(expected_extent(buffer, axis), ", ");
    extents += "}, ";
  }
  std::string attributes;
  for (const Parameter& scalar : first.scalars) attributes += attribute(scalar);
  const std::string tolerance = settings["tolerance"];
  return text_of("static constexpr ak_operand kOperands[] = {\n", operands, "};\n",
                 "static constexpr ak_attribute_schema kAttributes[] = {\n", attributes, "{}};\n",
                 "static constexpr autokernel::derived::Signature kSignatures[] = {\n", signatures,
                 "};\n", "static constexpr autokernel::derived::Description kDescription = {\n",
                 literal(settings["op"]), ", kSummary, kOperands, ", first.inputs.size(), ", ",
                 first.outputs.size(), ", kAttributes, ", first.scalars.size(), ", kSignatures, ",
                 all_types.size(), ", ", std::boolalpha, elementwise, ", ", scheduled, ", ",
                 std::hexfloat, tolerance.empty() ? -1 : std::stod(tolerance), ", {", extents,
                 "}};\n");
}

// Names get a prefix, so that none is a keyword.
std::string header(const Settings& settings) {
  const Instance instance(settings, ir::split_string(settings["types"], ",")[0],
                          Halide::Target(ir::split_string(settings["targets"], ",")[0]));
  std::string parameters;
  std::string tensors;
  std::string attributes;
  const auto add_tensors = [&](const std::vector<Parameter>& buffers, const char* prefix) {
    for (const Parameter& buffer : buffers) {
      const std::string name = prefix + ir::replace_all(buffer.name(), ".", "_");
      parameters += "const ak_tensor* " + name + ", ";
      tensors += name + ", ";
    }
  };
  add_tensors(instance.inputs, "in_");
  for (const Parameter& scalar : instance.scalars) {
    const std::string name = "in_" + scalar.name();
    const bool real = scalar.type().is_float();
    parameters += (real ? "float " : "int32_t ") + name + ", ";
    attributes += text_of(
        "{", literal(scalar.name()), ", ",
        real ? "AK_ATTRIBUTE_FLOAT, 0, " + name : "AK_ATTRIBUTE_INT, " + name + ", 0", ", NULL}, ");
  }
  add_tensors(instance.outputs, "out_");
  const std::string symbol = settings["symbol"];
  return text_of(
      "/* Generated by autokernel_add_op(). */\n#pragma once\n#include <autokernel/call.h>\n\n",
      "#ifdef __cplusplus\nextern \"C\"\n#endif\nconst ak_op* ", symbol, "_op(void);\n\n",
      "static inline ak_status ", symbol, "(ak_context* context, ", parameters,
      "ak_report* report) {\n", "  const ak_tensor* const tensors[] = {", tensors, "};\n",
      attributes.empty() ? "  const ak_attribute* const attributes = NULL;\n"
                         : "  const ak_attribute attributes[] = {" + attributes + "};\n",
      "  const ak_arguments arguments = {sizeof arguments, ", instance.inputs.size(), ", ",
      instance.outputs.size(), ", ", instance.scalars.size(), ", tensors, tensors + ",
      instance.inputs.size(), ", attributes, NULL};\n", "  return ak_call(context, ", symbol,
      "_op(), &arguments, report);\n}\n");
}

}  // namespace

void emit_definition(const Settings& settings) {
  write_file(settings["output"] + ".inc", definition(settings));
  write_file(settings["output"] + ".h", header(settings));
}

}  // namespace autokernel::codegen
