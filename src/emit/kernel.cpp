#include "src/emit/kernel.h"

#include <regex>

#include "src/emit/device_source.h"
#include "src/emit/loop_nest.h"
#include "src/emit/packed_source.h"
#include "src/emit/roles.h"
#include "src/emit/runtime_calls.h"
#include "src/emit/text.h"

namespace autokernel::emit {
namespace {

using Halide::Target;

std::string backend_and_level(const Target& target) {
  if (target.has_feature(Target::CUDA)) return "AK_BACKEND_CUDA, AK_CPU_BEST";
  if (target.has_feature(Target::OpenCL)) return "AK_BACKEND_OPENCL, AK_CPU_BEST";
  if (target.has_feature(Target::Metal)) return "AK_BACKEND_METAL, AK_CPU_BEST";
  if (target.has_feature(Target::AVX512_Cannonlake)) return "AK_BACKEND_CPU, AK_CPU_AVX512_VBMI";
  if (target.has_feature(Target::AVX512_Skylake)) return "AK_BACKEND_CPU, AK_CPU_AVX512";
  if (target.has_feature(Target::AVX2)) return "AK_BACKEND_CPU, AK_CPU_AVX2";
  return "AK_BACKEND_CPU, AK_CPU_BASELINE";
}

// The lowest and highest compute capability that can run the PTX; 0 for no limit.
std::string capabilities(const std::string& source) {
  std::smatch found;
  const std::string head = source.substr(0, 400);
  if (!std::regex_search(head, found, std::regex(R"(\.target sm_(\d+)(a?))"))) return "0, 0";
  return found.str(1) + ", " + (found.length(2) > 0 ? found.str(1) : "0");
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
  std::ostringstream out;
  int buffers = 0;
  out << "extern \"C\" int " << kernel.symbol << "_argv(void** arguments);\n"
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
      << packed_literal(kernel.loop_nest) << ",\n"
      << packed_literal(kernel.source) << ", " << capabilities(kernel.source) << "};\n";
  write_file(path, out.str());
}

// The user context, then buffers, then scalars.
std::vector<ir::LoweredArgument> in_call_order(std::vector<ir::LoweredArgument> arguments) {
  std::stable_partition(arguments.begin() + 1, arguments.end(),
                        [](const ir::LoweredArgument& argument) { return argument.is_buffer(); });
  return arguments;
}

}  // namespace

void emit_kernel(const Settings& settings) {
  const bool is_reference = settings["role"] == "reference";
  const Target target(settings["target"] + "-no_runtime-no_bounds_query-user_context" +
                      (is_reference ? "-strict_float" : ""));
  const Instance instance(settings, settings["types"], target);
  Description kernel;
  kernel.symbol = settings["symbol"];
  kernel.variant = settings["variant"];
  kernel.types = instance.types;
  kernel.name =
      text_of(settings["op"], ".", kernel.types, ".", kernel.variant, ".", settings["flavour"]);

  Halide::Pipeline pipeline = pipeline_for(settings, instance, target);
  schedules::add_pass(pipeline, [&](const Stmt& statement) {
    kernel.loop_nest = describe_loop_nest(statement);
    return adapt_to_runtime(statement, target);
  });
  const Halide::Module lowered = pipeline.compile_to_module(
      instance.arguments(), kernel.symbol, target, Halide::LinkageType::ExternalPlusArgv);
  if (target.has_gpu_feature()) kernel.source = device_source(lowered);

  Halide::Module module = with_runtime_calls(lowered, is_reference);
  ir::LoweredFunc& entry = module.functions().back();
  entry.args = in_call_order(entry.args);
  const std::string output = settings["output"];
  module.compile({{Halide::OutputFileType::object, output + ".o"}});
  if (target.has_feature(Target::Metal)) write_file(output + ".metal", kernel.source);
  if (target.has_feature(Target::CUDA)) write_file(output + ".ptx", kernel.source);
  write_description(output + ".inc", kernel, target, entry.args);
}

}  // namespace autokernel::emit
