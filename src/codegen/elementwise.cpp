#include "src/codegen/elementwise.h"

#include "schedules/funcs.h"
#include "src/codegen/roles.h"
#include "src/codegen/text.h"

namespace autokernel::codegen {
namespace {

using Halide::Expr;

// Finds what makes a Func's value depend on more than its own point and the scalar inputs.
struct OtherDependence : ir::IRGraphVisitor {
  std::vector<Expr> own;
  std::string found;

  using IRGraphVisitor::visit;

  void visit(const ir::Call* call) override {
    if (call->call_type != ir::Call::Halide && call->call_type != ir::Call::Image) {
      IRGraphVisitor::visit(call);
    } else if (!std::equal(own.begin(), own.end(), call->args.begin(), call->args.end(),
                           [](const Expr& a, const Expr& b) { return ir::graph_equal(a, b); })) {
      found = "reads " + name_of(call) + " at other coordinates than its own";
    }
  }

  void visit(const ir::Variable* variable) override {
    if (!variable->param.defined()) {
      found = "uses the coordinate " + variable->name + " as a value";
    } else if (variable->param.is_buffer()) {
      found = "uses the shape of " + variable->param.name();
    }
  }

  // A generator reads an input through a Func that has "_im" after the input's name.
  static std::string name_of(const ir::Call* call) {
    const std::string name = declared_name(call->name);
    return ir::ends_with(name, "_im") ? name.substr(0, name.size() - 3) : name;
  }
};

}  // namespace

std::string why_not_elementwise(const Instance& instance) {
  const std::vector<ir::Function> funcs = schedules::funcs_of(instance.pipeline);
  for (const ir::Function& func : funcs) {
    if (func.has_extern_definition()) return declared_name(func.name()) + " is an extern stage";
    if (!func.is_pure()) return declared_name(func.name()) + " is a reduction, or has an update";
  }
  for (const ir::Function& func : funcs) {
    OtherDependence dependence;
    dependence.own = func.definition().args();
    for (const Expr& value : func.values()) ir::substitute_in_all_lets(value).accept(&dependence);
    if (!dependence.found.empty()) return declared_name(func.name()) + " " + dependence.found;
  }
  if (instance.inputs.empty()) return "it has no input buffer";
  const Halide::Parameter& output = instance.outputs[0];
  if (output.dimensions() == 0) return declared_name(output.name()) + " has rank 0";
  for (const Halide::Parameter& buffer : instance.buffers()) {
    const std::string name = declared_name(buffer.name());
    if (buffer.dimensions() != output.dimensions())
      return name + " and " + declared_name(output.name()) + " differ in rank";
    for (int axis = 0; axis < buffer.dimensions(); ++axis) {
      if (stated_extent(instance, buffer, axis).defined())
        return text_of(name, " has a stated extent in dimension ", axis);
    }
  }
  return "";
}

}  // namespace autokernel::codegen
