#include "schedules/funcs.h"

namespace autokernel::schedules {

std::vector<ir::Function> funcs_of(const Halide::Pipeline& pipeline) {
  std::vector<ir::Function> outputs;
  for (const Halide::Func& output : pipeline.outputs()) outputs.push_back(output.function());
  const std::map<std::string, ir::Function> all = ir::build_environment(outputs);
  std::vector<ir::Function> funcs;
  for (const std::string& name : ir::topological_order(outputs, all)) {
    funcs.insert(funcs.begin(), all.at(name));
  }
  return funcs;
}

std::vector<ir::Definition> stages_of(const ir::Function& func) {
  if (func.has_extern_definition()) stop(func.name(), "an op cannot have an extern stage");
  std::vector<ir::Definition> stages{func.definition()};
  stages.insert(stages.end(), func.updates().begin(), func.updates().end());
  return stages;
}

std::vector<Halide::Var> pure_variables(const ir::Function& func, const ir::Definition& stage) {
  std::vector<Halide::Var> variables;
  for (size_t axis = 0; axis < func.args().size(); ++axis) {
    const auto* variable = stage.args()[axis].as<ir::Variable>();
    if (variable != nullptr && variable->name == func.args()[axis]) {
      variables.emplace_back(variable->name);
    }
  }
  return variables;
}

bool reads_func(const Expr& value) {
  bool found = false;
  for_each_node<ir::Call>(value, [&](const ir::Call* call) {
    found |= call->call_type == ir::Call::Halide || call->call_type == ir::Call::Image;
  });
  return found;
}

std::vector<const ir::Call*> reads_of(const ir::Function& func, const ir::Definition& stage) {
  std::vector<const ir::Call*> reads;
  for_each_node<ir::Call>(stage, [&](const ir::Call* call) {
    const bool is_func = call->call_type == ir::Call::Halide && call->name != func.name();
    if (is_func || call->call_type == ir::Call::Image) reads.push_back(call);
  });
  return reads;
}

}  // namespace autokernel::schedules
