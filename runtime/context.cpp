#include "context.h"

#include <cstdlib>
#include <cstring>

#include "cpu/core_count.h"
#include "cpu/features.h"

namespace autokernel::runtime {
namespace {

// C callers can put any number in an enum, so it is read as one.
template <class Enum>
Enum in_range(const char* name, const Enum& field, Enum last) {
  int value = 0;
  std::memcpy(&value, &field, sizeof value);
  if (value < 0 || value > last) reject(name, " is ", value, "; expected 0 to ", last);
  return field;
}

ak_cpu_level level_from_environment() {
  const char* name = std::getenv("AUTOKERNEL_CPU_LEVEL");
  if (name == nullptr || *name == '\0') return best_cpu_level();
  for (const ak_cpu_level level :
       {AK_CPU_BASELINE, AK_CPU_AVX2, AK_CPU_AVX512, AK_CPU_AVX512_VBMI}) {
    if (std::strcmp(name, ak_cpu_level_name(level)) == 0) return level;
  }
  reject("AUTOKERNEL_CPU_LEVEL is \"", name, "\"; expected baseline, avx2, avx512 or avx512vbmi");
}

ak_cpu_level choose_level(const ak_context_options& options) {
  ak_cpu_level level = in_range("cpu_level", options.cpu_level, AK_CPU_AVX512_VBMI);
  if (level == AK_CPU_BEST) level = level_from_environment();
  if (level > best_cpu_level()) {
    fail(AK_UNAVAILABLE, "this CPU cannot run ", ak_cpu_level_name(level), "; its best level is ",
         ak_cpu_level_name(best_cpu_level()));
  }
  return level;
}

int choose_threads(int32_t wanted) {
  if (wanted < 0 || wanted > AK_MAX_THREADS) {
    reject("threads is ", wanted, "; expected 0 to ", AK_MAX_THREADS);
  }
  return wanted > 0 ? wanted : usable_cores();
}

}  // namespace

Context::Context(const ak_context_options& options)
    : tracer_{options.trace, options.trace_user},
      fallback_(in_range("fallback", options.fallback, AK_FALLBACK_ALWAYS)),
      cpu_level_(choose_level(options)),
      threads_(choose_threads(options.threads)),
      opened_(open(options)),
      host_memory_(nullptr, AK_BACKEND_CPU, tracer_),
      device_memory_(device(), info().backend, tracer_) {
  if (device() == nullptr) {
    opened_.info.cpu_level = cpu_level_;
    opened_.info.compute_units = threads_.size();
  }
}

OpenedDevice Context::open(const ak_context_options& options) {
  const ak_backend backend = in_range("backend", options.backend, AK_BACKEND_METAL);
  try {
    return open_device(backend, options.device != nullptr ? options.device : "",
                       {tracer_, options.cache_directory});
  } catch (const Error& error) {
    if (fallback_ == AK_FALLBACK_NEVER || backend == AK_BACKEND_CPU) throw;
    fallback_reason_ = error.what();
    return {describe_cpu(), nullptr};
  }
}

DLDevice Context::place() const {
  if (info().backend == AK_BACKEND_CUDA) return {kDLCUDA, info().index};
  if (info().backend == AK_BACKEND_OPENCL) return {kDLOpenCL, info().index};
  return {kDLCPU, 0};
}

}  // namespace autokernel::runtime
