#include "runtime/call/tuning.h"

#include "autokernel/op.hpp"
#include "runtime/call/program_planner.h"
#include "runtime/core/cpu/features.h"

namespace autokernel::runtime {
namespace {

bool allows(const char* wanted, std::string_view found) {
  return wanted == nullptr || wanted == found;
}

// A CPU entry is for the level that it was timed at. A higher one has its own kernels.
bool is_for_level(const ak_op& op, const ak_kernel& kernel, ak_cpu_level level) {
  const ak_kernel* base =
      find_kernel(op, kernel.backend, level, base_variant(kernel.variant), kernel.types);
  return base != nullptr && base->cpu_level == kernel.cpu_level;
}

}  // namespace

void classify_by_default(const BoundCall& call, ak_planner& planner) {
  const Tensor* largest = nullptr;
  for (int operand = 0; operand < call.operand_count(); ++operand) {
    const Tensor* tensor = call.tensor(operand);
    if (tensor != nullptr &&
        (largest == nullptr || element_count(*tensor) >= element_count(*largest))) {
      largest = tensor;
    }
  }
  Planner(planner).classify("", largest->shape, largest->rank);
}

const ak_kernel* tuned_kernel(const ak_op& op, const Context& context, const ak_planner& planner,
                              const char* types) {
  const ak_kernel* best = nullptr;
  int best_rank = -1;
  for (int i = 0; i < op.kernels->tuning_count; ++i) {
    const ak_tuning& entry = op.kernels->tunings[i];
    if (entry.kernel->backend != planner.backend ||
        !allows(entry.shape_class, planner.shape_class) || !allows(entry.kernel->types, types)) {
      continue;
    }
    const int rank = (entry.device != nullptr ? 4 : 0) + (entry.architecture != nullptr ? 2 : 0) +
                     (entry.shape_class != nullptr ? 1 : 0);
    const bool on_cpu = planner.backend == AK_BACKEND_CPU;
    if (rank > best_rank && allows(entry.device, on_cpu ? cpu_name() : context.info().name) &&
        allows(entry.architecture,
               on_cpu ? architecture_of(context.cpu_level()) : architecture_of(context.info())) &&
        is_for_level(op, *entry.kernel, context.cpu_level())) {
      best = entry.kernel;
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace autokernel::runtime
