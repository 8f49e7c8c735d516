#include "src/adapters/ggml/devices.h"

namespace autokernel::ggml {
namespace {

std::string name_of(const ak_device_info& gpu) {
  return concat(kName, gpu.backend == AK_BACKEND_CUDA ? "_CUDA" : "_OpenCL", gpu.index);
}

// llama.cpp spreads a model over every GPU that it sees, so none may be listed twice.
bool is_offered(const ak_device_info& gpu, const std::vector<ak_device_info>& all) {
  if (const char* wanted = std::getenv("AUTOKERNEL_GGML_GPUS")) {
    const std::string own = concat(",", ak_backend_name(gpu.backend), ":", gpu.index, ",");
    return concat(",", wanted, ",").find(own) != std::string::npos;
  }
  const auto is_the_same_in_cuda = [&](const ak_device_info& other) {
    return other.backend == AK_BACKEND_CUDA && other.unavailable_reason[0] == '\0' &&
           std::strcmp(other.name, gpu.name) == 0;
  };
  return gpu.is_gpu != 0 && ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_GPU) == nullptr &&
         (gpu.backend == AK_BACKEND_CUDA ||
          std::none_of(all.begin(), all.end(), is_the_same_in_cuda));
}

}  // namespace

Device::Device(const std::optional<ak_device_info>& info)
    : gpu(info),
      name(info ? name_of(*info) : kName),
      packed_name(name + "_Packed"),
      description(concat(kName, " on ", info ? info->name : "the CPU")) {
  handle.context = this;
}

const Context& Device::context() {
  const std::lock_guard lock(mutex_);
  if (context_) return *context_;
  ContextOptions options(gpu->backend, AK_FALLBACK_NEVER);
  const std::string index = std::to_string(gpu->index);
  options.device = index.c_str();
  return context_.emplace(options);
}

std::deque<Device> find_devices() {
  std::deque<Device> found;
  found.emplace_back(std::nullopt);
  const std::vector<ak_device_info> all = devices();
  for (const ak_device_info& each : all) {
    const bool is_known = each.backend == AK_BACKEND_CUDA || each.backend == AK_BACKEND_OPENCL;
    if (is_known && each.unavailable_reason[0] == '\0' && is_offered(each, all))
      found.emplace_back(each);
  }
  return found;
}

}  // namespace autokernel::ggml
