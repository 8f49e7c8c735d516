#include "runtime/call/plan.h"

#include "runtime/core/overlap.h"

namespace autokernel::runtime {
namespace {

uint32_t misaligned_operands(const BoundCall& call, const Addresses& addresses) {
  uint32_t mask = 0;
  for (int operand = 0; operand < call.operand_count(); ++operand) {
    const Tensor* tensor = call.tensor(operand);
    if (tensor != nullptr && !on_host(*tensor) &&
        position_of(tensor->device.device_type, addresses[operand]) % kWideAlignment != 0) {
      mask |= 1U << operand;
    }
  }
  return mask;
}

void fill_report(ak_report* report, ak_backend backend, const Program& program,
                 const char* reason) {
  if (report == nullptr) return;
  const ak_kernel* kernel = program.main_kernel;
  report->backend = backend;
  report->cpu_level = kernel != nullptr ? kernel->cpu_level : AK_CPU_BEST;
  report->variant = kernel != nullptr ? kernel->variant : "";
  report->kernel = kernel != nullptr ? kernel->name : "";
  report->fallback_reason[std::string_view(reason).copy(report->fallback_reason,
                                                        AK_MESSAGE_SIZE - 1)] = '\0';
}

}  // namespace

Addresses addresses_of(const BoundCall& call) {
  Addresses addresses{};
  for (int operand = 0; operand < call.operand_count(); ++operand) {
    if (const Tensor* tensor = call.tensor(operand)) addresses[operand] = address_of(*tensor);
  }
  return addresses;
}

PlanRequest request_for(const Context& context, const BoundCall& call, const char* variant) {
  for (int operand = 0; operand < call.operand_count(); ++operand) {
    if (const Tensor* tensor = call.tensor(operand)) {
      check_place(call.schema(operand).name, *tensor, context);
    }
  }
  return {context.device() != nullptr, true, misaligned_operands(call, addresses_of(call)),
          variant != nullptr ? variant : ""};
}

Plan::Plan(std::shared_ptr<Context> context, BoundCall call, const char* variant)
    : context_(std::move(context)),
      call_(std::move(call)),
      request_(request_for(*context_, call_, variant)),
      fallback_reason_(context_->fallback_reason()) {
  present_.reserve(call_.operand_count());
  for (int operand = 0; operand < call_.operand_count(); ++operand) {
    const Tensor* tensor = call_.tensor(operand);
    if (tensor != nullptr)
      present_.push_back({operand, &call_.schema(operand), tensor, Reach(*tensor)});
  }
  try {
    route_.emplace(*context_, call_, request_);
  } catch (const Error& error) {
    if (!request_.on_device || !may_fall_back(error)) throw;
    fallback_reason_ = error.what();
    request_ = {};
    route_.emplace(*context_, call_, request_);
  }
}

void Plan::check_support(Context& context, const BoundCall& call, const char* variant) {
  if (!context.fallback_reason().empty()) fail(AK_UNAVAILABLE, context.fallback_reason());
  PlanRequest request = request_for(context, call, variant);
  request.load_kernels = false;
  const Route route(context, call, request);
}

bool Plan::may_fall_back(const Error& error) const {
  if (error.status() == AK_INVALID_ARGUMENT || error.status() == AK_INTERNAL_ERROR) return false;
  if (context_->capturing()) return false;
  if (context_->fallback() != AK_FALLBACK_HOST_TENSORS) {
    return context_->fallback() == AK_FALLBACK_ALWAYS;
  }
  // Where packed weights live was our choice, not the caller's.
  return std::all_of(present_.begin(), present_.end(), [](const Present& each) {
    return on_host(*each.tensor) || is_packed(*each.tensor);
  });
}

Addresses Plan::by_operand(const ak_address* addresses, int32_t count) const {
  present(addresses, "addresses");
  if (static_cast<size_t>(count) != present_.size())
    reject("got ", count, " addresses; expected ", present_.size());
  Addresses result;
  for (const Present& each : present_) result[each.operand] = *addresses++;
  return result;
}

bool Plan::check_addresses(const Addresses& addresses) const {
  bool in_place = false;
  for (const Present& each : present_) {
    const char* name = each.schema->name;
    check_address(name, *each.tensor, each.reach, addresses[each.operand], *context_);
    if (!call_.is_output(each.operand)) continue;
    for (const Present* earlier = present_.data(); earlier != &each; ++earlier) {
      if (is_packed(*earlier->tensor)) continue;
      const Overlap overlap =
          find_overlap(*earlier->tensor, earlier->reach, addresses[earlier->operand], *each.tensor,
                       each.reach, addresses[each.operand]);
      if (overlap == Overlap::kNone) continue;
      const ak_operand& schema = *earlier->schema;
      if ((schema.flags & AK_OPERAND_IN_PLACE) == 0) {
        reject(name, " overlaps ", schema.name, ", which cannot be overwritten in place");
      }
      if (overlap == Overlap::kPartial) {
        reject(name, " partly overlaps ", schema.name,
               "; in place, they must have the same address, type, shape and strides");
      }
      in_place = true;
    }
  }
  return in_place;
}

const Route& Plan::device_route(const Addresses& addresses) const {
  if ((misaligned_operands(call_, addresses) & ~request_.misaligned) == 0) return *route_;
  const std::lock_guard lock(unaligned_mutex_);
  if (!unaligned_route_) {
    PlanRequest request = request_;
    request.misaligned = ~0U;
    unaligned_route_.emplace(*context_, call_, request);
  }
  return *unaligned_route_;
}

const Program* Plan::launches_for(const Addresses& addresses) const {
  check_addresses(addresses);
  return request_.on_device && !route_->copies() ? &device_route(addresses).program() : nullptr;
}

std::vector<MemoryAccess> Plan::accesses_at(const Addresses& addresses) const {
  std::vector<MemoryAccess> accesses;
  for (const Present& each : present_) {
    if (is_packed(*each.tensor) || each.reach.empty()) continue;
    const uint64_t start = position_of(each.tensor->device.device_type, addresses[each.operand]);
    accesses.push_back(
        {start + each.reach.begin, start + each.reach.end, call_.is_output(each.operand)});
  }
  return accesses;
}

void Plan::run_on_cpu(const Route& route, const Addresses& addresses, void* scratch,
                      const char* reason, ak_report* report) const {
  bool touched = false;
  if (*reason == '\0') {
    route.run(*context_, call_, addresses, scratch, false, touched);
  } else {
    if (context_->capturing()) {
      fail(AK_UNSUPPORTED, reason, "; the CPU cannot take over during graph capture");
    }
    context_->tracer().record(AK_EVENT_FALLBACK, AK_BACKEND_CPU,
                              [reason](ak_event& event) { event.detail = reason; });
    try {
      route.run(*context_, call_, addresses, scratch, false, touched);
    } catch (const Error& error) {
      fail(error.status(), reason, "; the CPU could not take over: ", error.what());
    }
  }
  fill_report(report, AK_BACKEND_CPU, route.program(), reason);
}

void Plan::run(const Addresses& addresses, void* scratch, ak_report* report) const {
  if (report != nullptr)
    check_struct_size(*report, "report", AK_SIZE_THROUGH(ak_report, fallback_reason));
  const bool in_place = check_addresses(addresses);
  if (!request_.on_device) {
    return run_on_cpu(*route_, addresses, scratch, fallback_reason_.c_str(), report);
  }
  bool touched = false;
  try {
    const Route& route = device_route(addresses);
    route.run(*context_, call_, addresses, nullptr, in_place, touched);
    fill_report(report, context_->info().backend, route.program(), "");
  } catch (const Error& error) {
    if (!may_fall_back(error)) throw;
    if (touched && (in_place || route_->program().outputs_read != 0)) {
      fail(error.status(), error.what(),
           "; the CPU could not take over, because the device had begun to overwrite an input");
    }
    run_on_cpu(Route(*context_, call_, {}), addresses, nullptr, error.what(), report);
  }
}

}  // namespace autokernel::runtime
