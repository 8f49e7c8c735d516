#include "schedules/default.h"

#include <set>

#include "schedules/default/cpu.h"
#include "schedules/default/gpu.h"
#include "schedules/default/placement.h"
#include "schedules/default/stages.h"
#include "schedules/funcs.h"
#include "schedules/passes/gpu_fixes.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::Pipeline;
using Halide::Target;
using Halide::Var;

ir::StageSchedule plain_loops(const ir::Function& func, const ir::Definition& stage) {
  ir::StageSchedule schedule;
  const auto add_loop = [&](const std::string& name, ir::DimType type) {
    schedule.dims().push_back(
        {name, ir::ForType::Serial, Halide::DeviceAPI::None, type, Halide::Partition::Auto});
  };
  schedule.rvars() = stage.schedule().rvars();
  for (const auto& variable : schedule.rvars()) add_loop(variable.var, ir::DimType::ImpureRVar);
  for (const Var& variable : pure_variables(func, stage))
    add_loop(variable.name(), ir::DimType::PureVar);
  add_loop(Var::outermost().name(), ir::DimType::PureVar);
  return schedule;
}

// One read, and no call into the maths library: a cast or a boundary condition.
bool is_cheap(const ir::Function& func) {
  bool calls_library = false;
  for_each_node<ir::Call>(func.definition(), [&](const ir::Call* call) {
    calls_library |= call->call_type == ir::Call::PureExtern;
  });
  return func.is_pure() && !calls_library && reads_of(func, func.definition()).size() <= 1;
}

// Whether each iteration of the stage's loops reads another point.
bool follows_loops(const ir::Call* read, const ir::Function& reader, const ir::Definition& stage) {
  std::set<std::string> variables;
  for (const Expr& index : read->args) {
    if (const auto* variable = index.as<ir::Variable>()) variables.insert(variable->name);
  }
  const std::vector<ir::Dim> loops = plain_loops(reader, stage).dims();
  return std::all_of(loops.begin(), loops.end() - 1,
                     [&](const ir::Dim& loop) { return variables.count(loop.var) > 0; });
}

// Data may index anywhere, so such a Func has no size to be stored in.
bool is_indexed_by_data(const ir::Call* read) {
  return std::any_of(read->args.begin(), read->args.end(), reads_func);
}

}  // namespace

bool has_schedule_for(const Pipeline& pipeline, const Target& target) {
  bool touched = !Pipeline(pipeline).custom_lowering_passes().empty();
  bool on_gpu = false;
  const std::function<void(const ir::Definition&)> inspect = [&](const ir::Definition& stage) {
    touched |= stage.schedule().touched();
    for (const ir::Dim& loop : stage.schedule().dims()) on_gpu |= ir::is_gpu(loop.for_type);
    for (const auto& special : stage.specializations()) inspect(special.definition);
  };
  for (const ir::Function& func : funcs_of(pipeline)) {
    for (const ir::Definition& stage : stages_of(func)) inspect(stage);
  }
  return touched && on_gpu == target.has_gpu_feature();
}

void clear_schedule(Pipeline pipeline) {
  pipeline.clear_custom_lowering_passes();
  for (ir::Function func : funcs_of(pipeline)) {
    ir::FuncSchedule bare;
    bare.estimates() = func.schedule().estimates();
    for (const std::string& axis : func.args())
      bare.storage_dims().push_back({axis, {}, {}, {}, {}});
    func.schedule() = bare;
    for (ir::Definition stage : stages_of(func)) {
      stage.schedule() = plain_loops(func, stage);
      stage.specializations().clear();
    }
  }
}

std::vector<Func> store_reused_funcs(const Pipeline& pipeline) {
  struct Use {
    Expr read;
    bool repeated = false;
    bool unbounded = false;
  };
  std::map<std::string, Use> uses;
  std::set<std::string> outputs;
  for (const Func& output : pipeline.outputs()) outputs.insert(output.name());
  std::vector<Func> stored;
  for (const ir::Function& func : funcs_of(pipeline)) {
    const Use use = uses[func.name()];
    const bool stores = outputs.count(func.name()) > 0 || nests::scatters(func) ||
                        (use.repeated && !use.unbounded && !is_cheap(func));
    if (stores) stored.push_back(Func(func).compute_root());
    for (const ir::Definition& stage : stages_of(func)) {
      for (const ir::Call* read : reads_of(func, stage)) {
        Use& other = uses[read->name];
        other.repeated |= (use.repeated && !stores) || !follows_loops(read, func, stage) ||
                          (other.read.defined() && !ir::equal(other.read, Expr(read)));
        other.unbounded |= (use.unbounded && !stores) || is_indexed_by_data(read);
        other.read = read;
      }
    }
  }
  return stored;
}

Choices schedule_by_default(const Pipeline& pipeline, const Target& target, DefaultTuning tuning) {
  if (tuning.group_size == 0) tuning.group_size = portable_group_size(target);
  const auto plan = std::make_shared<nests::Plan>(target, tuning);
  nests::place_funcs(pipeline, *plan);
  plan->learn_loops(pipeline);
  nests::hide_reductions(pipeline);
  if (!target.has_gpu_feature() && !target.has_feature(Target::StrictFloat))
    nests::use_vector_functions(pipeline);
  add_pass(pipeline, [plan](const Stmt& statement) {
    return plan->target.has_gpu_feature() ? nests::lowered_for_gpu(statement, *plan)
                                          : nests::lowered_for_cpu(statement, *plan);
  });
  if (target.has_gpu_feature()) add_gpu_fixes(pipeline, target);
  return [plan] { return plan->notes(); };
}

void schedule_in_place(const Pipeline& pipeline, const Buffers& buffers, const Target& target) {
  any_strides(buffers);
  pipeline.outputs()[0].output_buffer().dim(0).set_extent(buffers[0].width());
  DefaultTuning tuning;
  tuning.runs_in_place = true;
  schedule_by_default(pipeline, target, tuning);
}

}  // namespace autokernel::schedules
