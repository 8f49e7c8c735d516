#include "runtime/core/context.h"

#include <cstdlib>
#include <cstring>

#include "autokernel/targets.hpp"
#include "runtime/core/backend.h"
#include "runtime/core/cpu/core_count.h"
#include "runtime/core/cpu/features.h"

namespace autokernel::runtime {
namespace {

// C callers can put any number in an enum, so it is read as one.
template <class Enum>
Enum in_range(const char* name, const Enum& field, int last) {
  int value = 0;
  std::memcpy(&value, &field, sizeof value);
  if (value < 0 || value > last) reject(name, " is ", value, "; expected 0 to ", last);
  return field;
}

ak_cpu_level level_from_environment() {
  const char* name = std::getenv("AUTOKERNEL_CPU_LEVEL");
  if (name == nullptr || *name == '\0') return AK_CPU_BEST;
  for (const ak_cpu_level level : cpu_levels()) {
    if (std::strcmp(name, ak_cpu_level_name(level)) == 0) return level;
  }
  reject("AUTOKERNEL_CPU_LEVEL is \"", name, "\"; expected ",
         joined(cpu_levels(), " or ", ak_cpu_level_name));
}

ak_cpu_level choose_level(const ak_context_options& options) {
  ak_cpu_level level = in_range("cpu_level", options.cpu_level, ak_cpu_level_count());
  if (level == AK_CPU_BEST) level = level_from_environment();
  const ak_cpu_level wanted = level == AK_CPU_BEST ? best_level(cpu_features()) : level;
  const ak_cpu_level built = best_level(kCpuLevels[wanted].features, true);
  if (built == AK_CPU_BEST || (level != AK_CPU_BEST && built != level)) {
    fail(AK_UNAVAILABLE, "this build left ", ak_cpu_level_name(wanted),
         " out of AUTOKERNEL_CPU_LEVELS");
  }
  if (ak_cpu_supports(level) == 0) {
    fail(AK_UNAVAILABLE, "this CPU cannot run ", ak_cpu_level_name(level), "; its best level is ",
         ak_cpu_level_name(best_level(cpu_features())));
  }
  return built;
}

Tracer make_tracer(const ak_context_options& options) {
  if (!kTracing && options.trace != nullptr) {
    fail(AK_UNSUPPORTED, "this build cannot trace: AUTOKERNEL_TRACING is off");
  }
  if (!kLogging && options.log != 0) {
    fail(AK_UNSUPPORTED, "this build cannot log: AUTOKERNEL_LOGGING is off");
  }
  const char* asked = std::getenv("AUTOKERNEL_LOG");
  return {options.trace, options.trace_user,
          options.log != 0 || (asked != nullptr && std::strcmp(asked, "1") == 0)};
}

std::shared_ptr<ThreadPool> make_threads(const ak_context_options& options) {
  const int32_t wanted = options.threads;
  if (wanted < 0 || wanted > AK_MAX_THREADS) {
    reject("threads is ", wanted, "; expected 0 to ", AK_MAX_THREADS);
  }
  if (options.thread_pool == nullptr) {
    return std::make_shared<ThreadPool>(wanted > 0 ? wanted : usable_cores());
  }
  const auto lent =
      completed(options.thread_pool, "thread_pool", AK_SIZE_THROUGH(ak_thread_pool, user));
  present(lent.parallel_for, "thread_pool's parallel_for");
  if (lent.threads < 1) reject("thread_pool has ", lent.threads, " threads; expected at least 1");
  return std::make_shared<ThreadPool>(std::min(lent.threads, wanted > 0 ? wanted : AK_MAX_THREADS),
                                      lent);
}

std::optional<ak_allocator> checked_allocator(const ak_allocator* lent, const char* name) {
  if (lent == nullptr) return std::nullopt;
  const auto allocator = completed(lent, name, AK_SIZE_THROUGH(ak_allocator, user));
  if (allocator.allocate == nullptr || allocator.release == nullptr) {
    reject(name, " lacks allocate or release");
  }
  return allocator;
}

OpenedDevice on_queue(const Context& context, void* queue) {
  if (context.device() == nullptr) reject("a CPU context has no queue");
  return {context.info(), context.device()->on_queue(queue)};
}

}  // namespace

Context::Context(const ak_context_options& options)
    : tracer_(make_tracer(options)),
      fallback_(in_range("fallback", options.fallback, AK_FALLBACK_ALWAYS)),
      cpu_level_(choose_level(options)),
      threads_(make_threads(options)),
      host_memory_(
          std::make_shared<Memory>(nullptr, AK_BACKEND_CPU, tracer_,
                                   checked_allocator(options.host_allocator, "host_allocator"))),
      device_allocator_(checked_allocator(options.device_allocator, "device_allocator")),
      opened_(open(options)),
      place_{backend_of(info().backend).place, info().index},
      device_memory_(device(), info().backend, tracer_, device_allocator_) {
  if (device() == nullptr) {
    opened_.info.cpu_level = cpu_level_;
    opened_.info.compute_units = threads_->size();
  }
}

Context::Context(const Context& other, void* queue)
    : tracer_(other.tracer_),
      fallback_(other.fallback_),
      cpu_level_(other.cpu_level_),
      threads_(other.threads_),
      host_memory_(other.host_memory_),
      device_allocator_(other.device_allocator_),
      opened_(on_queue(other, queue)),
      place_{backend_of(info().backend).place, info().index},
      device_memory_(device(), info().backend, tracer_, device_allocator_) {}

OpenedDevice Context::open(const ak_context_options& options) {
  const ak_backend backend = in_range("backend", options.backend, ak_backend_count());
  const bool borrows = options.borrow != nullptr;
  ak_handles borrowed{};
  if (borrows) borrowed = completed(options.borrow, "borrow", AK_SIZE_THROUGH(ak_handles, queue));
  if ((borrows || device_allocator_) && (backend == AK_BACKEND_AUTO || backend == AK_BACKEND_CPU)) {
    reject(borrows ? "borrow" : "device_allocator",
           " needs a GPU back end to be named; backend is ", ak_backend_name(backend));
  }
  try {
    return open_device(
        backend, options.device != nullptr ? options.device : "",
        {tracer_, options.cache_directory, borrows ? &borrowed : nullptr, options.metallib});
  } catch (const Error& error) {
    // Whoever lends a queue counts on its order, which the CPU would not keep.
    if (fallback_ == AK_FALLBACK_NEVER || backend == AK_BACKEND_CPU || borrows) throw;
    fallback_reason_ = error.what();
    return {describe_cpu(), nullptr};
  }
}

void Context::forbid_capture(const char* what) const {
  if (capturing()) fail(AK_UNSUPPORTED, what, " cannot be captured in a graph");
}

void Context::synchronize() {
  if (device() == nullptr) return;
  index_fault_.report();
  device()->synchronize();
}

}  // namespace autokernel::runtime
