#include "runtime/backends/opencl/program_builder.h"

#include "autokernel/op.hpp"

namespace autokernel::runtime::opencl {
namespace {

// Without -w, some drivers print their warnings. A quotient that is off in its last bits can round
// or compare the other way, so it is exact wherever the device allows.
const char* options_for(const Api& api, cl_device_id device) {
  const auto abilities = api.value<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  return (abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0
             ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
             : "-w";
}

std::string identify(const Api& api, cl_device_id device, const char* options) {
  auto* platform = api.value<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  return concat(api.text(platform, CL_PLATFORM_VERSION), "; ", api.text(device, CL_DEVICE_NAME),
                "; ", api.text(device, CL_DEVICE_VERSION), "; ",
                api.text(device, CL_DRIVER_VERSION), "; ", options);
}

}  // namespace

ProgramBuilder::ProgramBuilder(const Api& api, cl_context context, cl_device_id device,
                               const DeviceSettings& settings)
    : api_(api),
      context_(context),
      device_(device),
      options_(options_for(api, device)),
      tracer_(settings.tracer),
      cache_(settings.cache_directory, identify(api, device, options_)) {}

Owned<cl_program> ProgramBuilder::build(const ak_kernel& kernel) const {
  Owned<cl_program> program(nullptr, api_.release_program);
  tracer_.record(AK_EVENT_BUILD, AK_BACKEND_OPENCL, [&](ak_event& event) {
    event.kernel = kernel.name;
    const std::string source = unpacked(kernel.source);
    program = from_cache(source.c_str());
    event.detail = program ? "cached" : "compiled";
    if (program) return;
    program = from_source(kernel, source.c_str());
    save(source.c_str(), program.get());
  });
  return program;
}

// Null if there is no entry, or the driver will not take it.
Owned<cl_program> ProgramBuilder::from_cache(const char* source) const {
  Owned<cl_program> program(nullptr, api_.release_program);
  const std::optional<std::string> binary = cache_.load(source);
  if (!binary) return program;
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
  const size_t size = binary->size();
  cl_int result = CL_SUCCESS;
  program.reset(api_.program_from_binary(context_, 1, &device_, &size, &bytes, nullptr, &result));
  if (result != CL_SUCCESS ||
      api_.build_program(program.get(), 1, &device_, options_, nullptr, nullptr) != 0) {
    program.reset();
  }
  return program;
}

Owned<cl_program> ProgramBuilder::from_source(const ak_kernel& kernel, const char* source) const {
  cl_int result = CL_SUCCESS;
  Owned<cl_program> program(api_.program_from_source(context_, 1, &source, nullptr, &result),
                            api_.release_program);
  check(result, "clCreateProgramWithSource", kernel.name);
  result = api_.build_program(program.get(), 1, &device_, options_, nullptr, nullptr);
  if (result != CL_SUCCESS) {
    check(result, concat("building ", kernel.name, ": clBuildProgram").c_str(),
          api_.build_log(program.get(), device_).c_str());
  }
  return program;
}

void ProgramBuilder::save(const char* source, cl_program program) const {
  size_t size = 0;
  if (!cache_.enabled() ||
      api_.program_info(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != 0 ||
      size == 0) {
    return;
  }
  std::string binary(size, '\0');
  char* bytes = binary.data();
  if (api_.program_info(program, CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes),
                        nullptr) == CL_SUCCESS) {
    cache_.store(source, binary);
  }
}

}  // namespace autokernel::runtime::opencl
