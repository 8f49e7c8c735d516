#include "src/codegen/device_source.h"

#include "src/codegen/runtime_calls.h"

namespace autokernel::codegen {
namespace {

// Its place in the arguments of Halide's launch call.
constexpr int kFirstGroupArgument = 5;

// "256, 1, 1" for a launch whose group size is constant; otherwise empty.
std::string group_size_of(const ir::Call* launch) {
  std::string text;
  for (int axis = 0; axis < 3; ++axis) {
    const auto extent = ir::as_const_int(ir::simplify(launch->args[kFirstGroupArgument + axis]));
    if (!extent) return "";
    text += (axis == 0 ? "" : ", ") + std::to_string(*extent);
  }
  return text;
}

}  // namespace

const DeviceLanguage& language_of(const Halide::Target& target) {
  static constexpr DeviceLanguage kLanguages[] = {
      {Halide::Target::CUDA, "cuda", ".ptx", false, finished_ptx},
      {Halide::Target::Metal, "metal", ".metal", true, finished_metal},
      {Halide::Target::OpenCL, "opencl", nullptr, false, finished_opencl}};
  for (const DeviceLanguage& language : kLanguages) {
    if (target.has_feature(language.feature)) return language;
  }
  schedules::stop("device_source", "the target has no GPU that we know");
}

size_t position_of(const std::string& source, const std::string& text, size_t from) {
  const size_t position = source.find(text, from);
  if (position == std::string::npos) schedules::stop("device_source", "cannot find " + text);
  return position;
}

std::string device_function(const Halide::Module& lowered, const std::string& name) {
  if (!language_of(lowered.target()).hashes_names) return name;
  const std::string_view source = static_cast<const char*>(lowered.get_device_code_buffer().data());
  return "ak" + std::to_string(std::hash<std::string_view>()(source)) + name;
}

std::string device_source(const Halide::Module& lowered) {
  const Halide::Buffer<> code = lowered.get_device_code_buffer();
  if (!code.defined()) schedules::stop("device_source", "the schedule has no GPU loop");
  std::vector<DeviceFunction> functions;
  schedules::for_each_node<ir::Call>(lowered.functions().back().body, [&](const ir::Call* op) {
    if (!ir::starts_with(op->name, "halide_") || !ir::ends_with(op->name, "_run")) return;
    const std::string name = op->args[1].as<ir::StringImm>()->value;
    functions.push_back({name, device_function(lowered, name), group_size_of(op)});
  });
  return language_of(lowered.target()).finished(static_cast<const char*>(code.data()), functions);
}

}  // namespace autokernel::codegen
