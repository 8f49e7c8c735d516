#include "src/codegen/roles.h"

#include <dlfcn.h>

#include "schedules/passes/gpu_fixes.h"
#include "schedules/passes/stack_slots.h"
#include "src/codegen/exact_sums.h"
#include "src/codegen/text.h"

namespace autokernel::codegen {
namespace {

using Halide::Expr;
using Halide::Parameter;
using Halide::Pipeline;

Expr extent_of(const Parameter& buffer, int axis) {
  return ir::Variable::make(Halide::Int(32), text_of(buffer.name(), ".extent.", axis), buffer);
}

// Drops what a schedule asked of the buffers, and keeps what the algorithm says of their shapes.
void accept_any_layout(const Instance& instance) {
  for (Parameter buffer : instance.buffers()) {
    buffer.set_host_alignment(buffer.type().bytes());
    for (int axis = 0; axis < buffer.dimensions(); ++axis) {
      buffer.set_min_constraint(axis, 0);
      buffer.set_stride_constraint(axis, Expr());
      buffer.set_extent_constraint(axis, stated_extent(instance, buffer, axis));
    }
  }
}

// An output's open extent is that of the first input that has the dimension.
Expr inherited_extent(const Instance& instance, const Parameter& output, int axis) {
  for (const Parameter& input : instance.inputs) {
    if (axis >= input.dimensions()) continue;
    const Expr stated = stated_extent(instance, input, axis);
    return stated.defined() ? stated : extent_of(input, axis);
  }
  throw std::runtime_error(text_of("no input has a dimension ", axis, ", so state its size: ",
                                   output.name(), ".dim(", axis, ").set_extent(...)"));
}

// Other calls go to the general kernel. A few channels that the generator states are interleaved.
void ask_for_dense_layout(const Instance& instance) {
  constexpr int kMostChannels = 4;
  for (Parameter output : instance.outputs) {
    for (int axis = 0; axis < output.dimensions(); ++axis) {
      if (!output.extent_constraint(axis).defined() &&
          !stated_extent(instance, output, axis).defined() &&
          std::any_of(instance.inputs.begin(), instance.inputs.end(),
                      [&](const Parameter& input) { return axis < input.dimensions(); })) {
        output.set_extent_constraint(axis, inherited_extent(instance, output, axis));
      }
    }
  }
  for (Parameter buffer : instance.buffers()) {
    bool has_stride = false;
    for (int axis = 0; axis < buffer.dimensions(); ++axis) {
      if (!buffer.min_constraint(axis).defined()) buffer.set_min_constraint(axis, 0);
      if (!buffer.extent_constraint(axis).defined())
        buffer.set_extent_constraint(axis, stated_extent(instance, buffer, axis));
      has_stride |= axis > 0 && buffer.stride_constraint(axis).defined();
    }
    if (has_stride || buffer.dimensions() == 0) continue;
    if (!buffer.stride_constraint(0).defined()) buffer.set_stride_constraint(0, 1);
    const int64_t channels = ir::as_const_int(buffer.extent_constraint(0)).value_or(0);
    if (buffer.dimensions() > 1 && channels > 1 && channels <= kMostChannels)
      buffer.set_stride_constraint(1, buffer.stride_constraint(0) * static_cast<int>(channels));
  }
}

Pipeline shape_pipeline(const Instance& instance) {
  std::vector<Expr> extents;
  std::map<std::string, Expr> output_extents;
  for (const Parameter& input : instance.inputs) {
    for (int axis = 0; axis < input.dimensions(); ++axis) {
      const Expr stated = stated_extent(instance, input, axis);
      extents.push_back(stated.defined() ? stated : extent_of(input, axis));
    }
  }
  for (const Parameter& output : instance.outputs) {
    for (int axis = 0; axis < output.dimensions(); ++axis) {
      const Expr stated = stated_extent(instance, output, axis);
      extents.push_back(ir::substitute(
          output_extents, stated.defined() ? stated : inherited_extent(instance, output, axis)));
      output_extents[text_of(output.name(), ".extent.", axis)] = extents.back();
    }
  }
  extents.emplace_back(0);  // So that there is one, even if every buffer has rank 0.
  for (Expr& extent : extents) extent = ir::substitute(output_extents, extent);
  for (Parameter input : instance.inputs) {
    for (int axis = 0; axis < input.dimensions(); ++axis) input.set_extent_constraint(axis, Expr());
  }
  const Halide::Var index("index");
  Halide::Func listed("ak_extents");
  listed(index) = mux(index, extents);
  return listed;
}

void fill_in_estimates(const Instance& instance) {
  for (Parameter scalar : instance.scalars) {
    if (scalar.estimate().defined()) continue;
    const Expr given = scalar.default_value();
    scalar.set_estimate(given.defined() ? given : ir::make_one(scalar.type()));
  }
  std::map<std::string, Expr> estimates;
  for (const Parameter& scalar : instance.scalars) estimates[scalar.name()] = scalar.estimate();
  for (Parameter input : instance.inputs) {
    for (int axis = 0; axis < input.dimensions(); ++axis) {
      estimates[text_of(input.name(), ".extent.", axis)] = expected_extent(input, axis);
      input.set_extent_constraint_estimate(axis, expected_extent(input, axis));
      input.set_min_constraint_estimate(axis, 0);
    }
  }
  for (Halide::Func output : instance.pipeline.outputs()) {
    const Parameter buffer = output.function().output_buffers()[0];
    for (int axis = 0; axis < output.dimensions(); ++axis) {
      Expr extent = stated_extent(instance, buffer, axis);
      if (!extent.defined()) extent = inherited_extent(instance, buffer, axis);
      extent = ir::simplify(ir::substitute(estimates, extent));
      const bool follows =
          !buffer.extent_constraint_estimate(axis).defined() && ir::is_positive_const(extent);
      output.set_estimate(output.args()[axis], 0, follows ? extent : expected_extent(buffer, axis));
    }
  }
}

void autoschedule(const std::string& name, const Instance& instance, const Halide::Target& target) {
  std::string library = "libautoschedule_" + name + ".so";
  std::transform(library.begin(), library.end(), library.begin(), ::tolower);
  // Unlike Halide::load_plugin(), this searches the generator's own run path, where Halide is.
  if (dlopen(library.c_str(), RTLD_LAZY) == nullptr) throw std::runtime_error(dlerror());
  Halide::AutoschedulerParams parameters(name);
  if (name == "Mullapudi2016" && target.has_gpu_feature()) {
    parameters.extra["experimental_gpu_schedule"] = "1";
  }
  instance.pipeline.apply_autoscheduler(target, parameters);
  if (target.has_gpu_feature() && !schedules::has_schedule_for(instance.pipeline, target)) {
    throw std::runtime_error("autoscheduler " + name + " gave no GPU schedule");
  }
}

schedules::DefaultTuning default_tuning(const Settings& settings, bool is_used) {
  schedules::DefaultTuning tuning;
  const std::map<std::string, int*> fields{
      {"default.vectors", &tuning.vectors},           {"default.tile_rows", &tuning.tile_rows},
      {"default.task_vectors", &tuning.task_vectors}, {"default.task_rows", &tuning.task_rows},
      {"default.tile_width", &tuning.tile_width},     {"default.group_size", &tuning.group_size}};
  for (const auto& [key, value] : settings.values) {
    if (!ir::starts_with(key, "default.")) continue;
    if (fields.count(key) == 0) throw std::runtime_error("the default schedule has no " + key);
    if (!is_used) throw std::runtime_error(key + " was given, but the kernel has another schedule");
    if (!(std::istringstream(value) >> *fields.at(key)) || *fields.at(key) < 1)
      throw std::runtime_error(key + " is \"" + value + "\"; expected a positive integer");
  }
  return tuning;
}

}  // namespace

Expr stated_extent(const Instance& instance, const Parameter& buffer, int axis) {
  Expr extent = buffer.extent_constraint(axis);
  // "A multiple of 4" is written in terms of the extent itself, and is a schedule's need.
  if (extent.defined() && !ir::expr_uses_var(extent, text_of(buffer.name(), ".extent.", axis))) {
    return extent;
  }
  for (const Halide::Func& output : instance.pipeline.outputs()) {
    if (output.name() != buffer.name()) continue;
    for (const ir::Bound& bound : output.function().schedule().bounds()) {
      if (bound.var == output.args()[axis].name() && bound.extent.defined()) return bound.extent;
    }
  }
  return {};
}

int expected_extent(const Parameter& buffer, int axis) {
  for (const Expr& known :
       {buffer.extent_constraint(axis), buffer.extent_constraint_estimate(axis)}) {
    if (const auto value = ir::as_const_int(known)) return static_cast<int>(*value);
  }
  if (buffer.dimensions() == 1) return 65536;
  return axis < 2 ? 512 : 4;
}

Scheduled pipeline_for(const Settings& settings, const Instance& instance,
                       const Halide::Target& target) {
  const Pipeline& pipeline = instance.pipeline;
  const std::string role = settings["role"];
  if (!role.empty()) accept_any_layout(instance);
  if (role == "shape") return {shape_pipeline(instance), {}};
  const bool has_own = schedules::has_schedule_for(pipeline, target);
  const bool needs_schedule = !role.empty() || !has_own;
  const std::string autoscheduler = role.empty() ? settings["autoscheduler"] : "";
  schedules::DefaultTuning tuning =
      default_tuning(settings, !role.empty() || (needs_schedule && autoscheduler.empty()));
  // Beside the default schedule's fast kernel, the general one gets no dense calls.
  tuning.expects_dense = role.empty() || has_own || !settings["autoscheduler"].empty();
  schedules::Choices choices;
  if (needs_schedule) {
    if (role.empty() && autoscheduler.empty()) ask_for_dense_layout(instance);
    if (!autoscheduler.empty()) fill_in_estimates(instance);
    schedules::clear_schedule(pipeline);
    if (role == "reference") {
      schedules::store_reused_funcs(pipeline);
      sum_in_doubles(pipeline);
    } else if (autoscheduler.empty()) {
      choices = schedules::schedule_by_default(pipeline, target, tuning);
    } else {
      autoschedule(autoscheduler, instance, target);
    }
  }
  if (target.has_gpu_feature()) {
    schedules::add_gpu_fixes(pipeline, target);
  } else {
    schedules::separate_stack_slots(pipeline);
  }
  return {pipeline, choices};
}

}  // namespace autokernel::codegen
