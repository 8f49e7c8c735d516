#include "runtime/backends/table.h"

#include "runtime/core/build_options.h"

namespace autokernel::runtime {
namespace {

constexpr Backend row(ak_backend id, const char* name, DLDeviceType place,
                      decltype(Backend::load) load) {
  return {id, name, place, is_built(name) ? load : nullptr};
}

constexpr Backend kBackends[] = {row(AK_BACKEND_CUDA, "cuda", kDLCUDA, load_cuda),
                                 row(AK_BACKEND_METAL, "metal", kDLMetal, load_metal),
                                 row(AK_BACKEND_OPENCL, "opencl", kDLOpenCL, load_opencl),
                                 row(AK_BACKEND_CPU, "cpu", kDLCPU, nullptr)};
static_assert(std::size(kBackends) < kMostBackends);

}  // namespace

const Backend* Backends::begin() const { return std::begin(kBackends); }
const Backend* Backends::end() const { return std::end(kBackends); }

}  // namespace autokernel::runtime
