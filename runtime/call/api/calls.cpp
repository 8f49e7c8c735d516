#include "runtime/call/plan.h"

using namespace autokernel;
using namespace autokernel::runtime;

ak_status ak_infer(const ak_op* op, const ak_arguments* arguments, ak_tensor* const* outputs) {
  return guarded_for(op, [&](const ak_op& definition) {
    const BoundCall call = BoundCall::with_inputs(definition, arguments);
    present(outputs, "outputs");
    for (int i = 0; i < definition.output_count; ++i) {
      present(outputs[i], definition.outputs[i].name) = *call.tensor(definition.input_count + i);
    }
  });
}

ak_status ak_supports(ak_context* context, const ak_op* op, const ak_arguments* arguments) {
  return guarded_for(op, [&](const ak_op& definition) {
    const BoundCall call = BoundCall::with_outputs(definition, arguments);
    Plan::check_support(*present(context, "context").state, call,
                        checked_arguments(arguments).variant);
  });
}

ak_status ak_prepare(ak_context* context, const ak_op* op, const ak_arguments* arguments,
                     ak_plan** plan) {
  return guarded_for(op, [&](const ak_op& definition) {
    present(plan, "plan") = nullptr;
    BoundCall call = BoundCall::with_outputs(definition, arguments);
    *plan = new ak_plan{
        {present(context, "context").state, std::move(call), checked_arguments(arguments).variant}};
  });
}

ak_status ak_visit_call(const ak_op* op, const ak_arguments* arguments,
                        ak_status (*visit)(const ak_op_call* call, void* user), void* user) {
  return guarded_for(op, [&](const ak_op& definition) {
    BoundCall::with_outputs(definition, arguments).invoke(&present(visit, "visit"), user);
  });
}

const ak_kernel* ak_plan_kernel(const ak_plan* plan, int32_t index) {
  if (plan == nullptr || index < 0) return nullptr;
  const std::vector<Step>& steps = plan->plan.steps();
  return static_cast<size_t>(index) < steps.size() ? steps[index].kernel : nullptr;
}

void ak_plan_destroy(ak_plan* plan) { delete plan; }

size_t ak_plan_scratch_bytes(const ak_plan* plan) {
  return plan != nullptr ? plan->plan.scratch_bytes() : 0;
}

size_t ak_plan_device_bytes(const ak_plan* plan) {
  return plan != nullptr ? plan->plan.device_bytes() : 0;
}

const char* ak_plan_shape_class(const ak_plan* plan) {
  return plan != nullptr ? plan->plan.shape_class() : "";
}

int ak_plan_reads_output(const ak_plan* plan, int32_t index) {
  if (plan == nullptr || index < 0 || index >= AK_MAX_OPERANDS) return 0;
  return static_cast<int>((plan->plan.outputs_read() >> index) & 1);
}

ak_status ak_run(const ak_plan* plan, const ak_address* addresses, int32_t address_count,
                 void* scratch, size_t scratch_bytes, ak_report* report) {
  if (plan == nullptr) return guarded([] { reject("plan is null"); });
  const Plan& prepared = plan->plan;
  return guarded_for(&prepared.call().op(), [&](const ak_op&) {
    if (scratch != nullptr && scratch_bytes < prepared.scratch_bytes()) {
      reject("scratch has ", scratch_bytes, " bytes; the plan needs ", prepared.scratch_bytes());
    }
    prepared.run(prepared.by_operand(addresses, address_count), scratch, report);
  });
}

ak_status ak_call(ak_context* context, const ak_op* op, const ak_arguments* arguments,
                  ak_report* report) {
  return guarded_for(op, [&](const ak_op& definition) {
    BoundCall call = BoundCall::with_outputs(definition, arguments);
    const Plan plan(present(context, "context").state, std::move(call),
                    checked_arguments(arguments).variant);
    plan.run(addresses_of(plan.call()), nullptr, report);
  });
}
