#include "src/emit/kernel.h"

#include <filesystem>
#include <fstream>

#include "src/emit/device_source.h"
#include "src/emit/loop_nest.h"
#include "src/emit/runtime_calls.h"

namespace autokernel::emit {
namespace {

using Halide::Target;

// A C string literal that holds exactly `text`.
std::string literal(const std::string& text) {
  std::string result = "\"";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte == '\n') {
      result += "\\n\"\n\"";
    } else if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\' || byte == '?') {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\%03o", byte);
      result += escape;
    } else {
      result += character;
    }
  }
  return result + "\"";
}

std::string backend_and_level(const Target& target) {
  if (target.has_feature(Target::CUDA)) return "AK_BACKEND_CUDA, AK_CPU_BEST";
  if (target.has_feature(Target::OpenCL)) return "AK_BACKEND_OPENCL, AK_CPU_BEST";
  if (target.has_feature(Target::Metal)) return "AK_BACKEND_METAL, AK_CPU_BEST";
  if (target.has_feature(Target::AVX512_Cannonlake)) return "AK_BACKEND_CPU, AK_CPU_AVX512_VBMI";
  if (target.has_feature(Target::AVX512_Skylake)) return "AK_BACKEND_CPU, AK_CPU_AVX512";
  if (target.has_feature(Target::AVX2)) return "AK_BACKEND_CPU, AK_CPU_AVX2";
  return "AK_BACKEND_CPU, AK_CPU_BASELINE";
}

struct Description {
  std::string symbol;
  std::string name;
  std::string variant;
  std::string types;
  std::string loop_nest;
  std::string source;
};

void write_description(const std::string& path, const Description& kernel, const Target& target,
                       const std::vector<ir::LoweredArgument>& arguments) {
  std::ofstream out(path);
  int buffers = 0;
  out << "int " << kernel.symbol << "_argv(void** arguments);\n"
      << "static const ak_kernel_buffer " << kernel.symbol << "_buffers[] = {\n";
  for (const ir::LoweredArgument& argument : arguments) {
    if (!argument.is_buffer()) continue;
    // Halide's codes for integers and floats are DLPack's.
    out << "{{" << static_cast<int>(argument.type.code()) << ", " << argument.type.bits()
        << ", 1}, " << static_cast<int>(argument.dimensions) << "},\n";
    ++buffers;
  }
  out << "};\nstatic const ak_kernel " << kernel.symbol << "_kernel = {\n"
      << literal(kernel.name) << ", " << literal(kernel.variant) << ", " << literal(kernel.types)
      << ",\n"
      << backend_and_level(target) << ", " << kernel.symbol << "_argv,\n"
      << kernel.symbol << "_buffers, " << buffers << ", " << arguments.size() - buffers - 1 << ",\n"
      << literal(kernel.loop_nest) << ",\n"
      << literal(kernel.source) << "};\n";
  if (!out.flush()) throw std::runtime_error("cannot write " + path);
}

// The user context, then buffers, then scalars.
std::vector<ir::LoweredArgument> in_call_order(std::vector<ir::LoweredArgument> arguments) {
  std::stable_partition(arguments.begin() + 1, arguments.end(),
                        [](const ir::LoweredArgument& argument) { return argument.is_buffer(); });
  const auto buffers = std::count_if(arguments.begin(), arguments.end(),
                                     [](const auto& argument) { return argument.is_buffer(); });
  if (buffers > 16 || arguments.size() - buffers - 1 > 32) {
    throw std::runtime_error("a kernel takes at most 16 buffers and 32 scalars");
  }
  for (auto scalar = arguments.begin() + 1 + buffers; scalar != arguments.end(); ++scalar) {
    if (scalar->type != Halide::Int(32) && scalar->type != Halide::Float(32)) {
      throw std::runtime_error("input " + scalar->name + " must be an int32_t or a float");
    }
  }
  return arguments;
}

}  // namespace

void emit_kernel(const Halide::GeneratorParamsMap& settings) {
  const auto setting = [&](const std::string& key) {
    const auto found = settings.find("ak." + key);
    if (found == settings.end()) throw std::runtime_error("ak." + key + " is missing");
    return found->second;
  };
  const Target target(setting("target") + "-no_runtime-no_bounds_query-user_context");
  Description kernel;
  kernel.variant = setting("variant");
  kernel.types = setting("types");
  kernel.name =
      setting("op") + "." + kernel.types + "." + kernel.variant + "." + setting("flavour");
  kernel.symbol = "ak1_" + ir::replace_all(kernel.name, ".", "_");

  const auto generator =
      ir::GeneratorRegistry::create(setting("generator"), Halide::GeneratorContext(target));
  for (const auto& [key, value] : settings) {
    if (!ir::starts_with(key, "ak.")) generator->set_generatorparam_value(key, value);
  }
  Halide::Pipeline pipeline = generator->build_pipeline();
  std::vector<Halide::Argument> inputs;
  for (const auto& info : generator->arginfos()) {
    if (info.dir != ir::ArgInfoDirection::Input) continue;
    for (const Halide::Parameter& input : generator->input_parameter(info.name)) {
      inputs.emplace_back(
          input.name(),
          input.is_buffer() ? Halide::Argument::InputBuffer : Halide::Argument::InputScalar,
          input.type(), input.dimensions(), Halide::ArgumentEstimates());
    }
  }
  schedules::add_pass(pipeline, [&](const Stmt& statement) {
    kernel.loop_nest = describe_loop_nest(statement);
    return adapt_to_runtime(statement, target);
  });
  const Halide::Module lowered = pipeline.compile_to_module(inputs, kernel.symbol, target,
                                                            Halide::LinkageType::ExternalPlusArgv);
  if (target.has_gpu_feature()) kernel.source = device_source(lowered);

  Halide::Module module = with_runtime_calls(lowered);
  ir::LoweredFunc& entry = module.functions().back();
  entry.args = in_call_order(entry.args);
  const std::string output = setting("output");
  std::filesystem::create_directories(std::filesystem::path(output).parent_path());
  module.compile({{Halide::OutputFileType::object, output + ".o"}});
  write_description(output + ".inc", kernel, target, entry.args);
}

}  // namespace autokernel::emit
