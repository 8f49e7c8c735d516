#include "src/codegen/kernel.h"

#include <regex>

#include "schedules/passes/turing.h"
#include "src/codegen/device_source.h"
#include "src/codegen/loop_nest.h"
#include "src/codegen/packed_source.h"
#include "src/codegen/roles.h"
#include "src/codegen/runtime_calls.h"
#include "src/codegen/text.h"

namespace autokernel::codegen {
namespace {

using Halide::Target;

// A flavour is the name of a GPU back end or of a CPU level.
std::string backend_and_level(std::string flavour, const Target& target) {
  flavour = std::regex_replace(flavour, std::regex("vbmi|vnni|bf16"), "_$&");
  for (char& letter : flavour) letter = static_cast<char>(std::toupper(letter));
  return target.has_gpu_feature() ? "AK_BACKEND_" + flavour + ", AK_CPU_BEST"
                                  : "AK_BACKEND_CPU, AK_CPU_" + flavour;
}

// The generator's parameters, and those that planners estimate with.
std::vector<std::string> parameter_entries(const Settings& settings) {
  std::vector<std::string> entries;
  for (const auto& [key, text] : settings.values) {
    const bool is_ours = ir::starts_with(key, "ak.");
    if (is_ours && key != "ak.rate" && key != "ak.one_wave") continue;
    const double number = text == "true" ? 1 : std::strtod(text.c_str(), nullptr);
    entries.push_back(text_of("{", literal(is_ours ? key.substr(3) : key), ", ", literal(text),
                              ", ", std::isfinite(number) ? number : 0, "}"));
  }
  return entries;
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

// With an empty entry at its end, since an array cannot be empty.
std::string array_of(const char* type, const std::string& name,
                     const std::vector<std::string>& entries) {
  std::string text = text_of("static ", type, " ", name, "[] = {\n");
  for (const std::string& entry : entries) text += entry + ",\n";
  return text + "{}};\n";
}

std::string descriptor(const Description& kernel, const Settings& settings, const Target& target,
                       const std::vector<ir::LoweredArgument>& arguments) {
  std::vector<std::string> buffers, scalars;
  for (auto argument = arguments.begin() + 1; argument != arguments.end(); ++argument) {
    const std::string name = literal(declared_name(argument->name));
    if (!argument->is_buffer()) {
      scalars.push_back(name);
      continue;
    }
    // Halide's codes for integers and floats are DLPack's.
    buffers.push_back(text_of("{{", static_cast<int>(argument->type.code()), ", ",
                              argument->type.bits(), ", 1}, ",
                              static_cast<int>(argument->dimensions), ", ", name, "}"));
  }
  const std::vector<std::string> parameters = parameter_entries(settings);
  const std::string& symbol = kernel.symbol;
  return text_of("extern \"C\" int ", symbol, "_argv(void** arguments);\n",
                 array_of("const ak_kernel_buffer", symbol + "_buffers", buffers),
                 array_of("const char* const", symbol + "_scalars", scalars),
                 array_of("const ak_kernel_parameter", symbol + "_parameters", parameters),
                 "static const ak_kernel ", symbol, "_kernel = {\n", literal(kernel.name), ", ",
                 literal(kernel.variant), ", ", literal(kernel.types), ",\n",
                 backend_and_level(settings["flavour"], target), ", ", symbol, "_argv,\n", symbol,
                 "_buffers, ", symbol, "_scalars, ", symbol, "_parameters, ", buffers.size(), ", ",
                 scalars.size(), ", ", parameters.size(), ",\n", packed_literal(kernel.loop_nest),
                 ",\n", packed_literal(kernel.source), ", ", capabilities(kernel.source), "};\n");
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

  const Scheduled scheduled = pipeline_for(settings, instance, target);
  Halide::Pipeline pipeline = scheduled.pipeline;
  schedules::add_pass(pipeline, [&](const Stmt& statement) {
    const std::string choices = scheduled.choices ? scheduled.choices() : "";
    kernel.loop_nest = choices.empty() ? "" : choices + "\n";
    kernel.loop_nest += describe_loop_nest(statement);
    return adapt_to_runtime(statement, target);
  });
  // Halide selects VNNI's dot products of any width only for AVX-512.
  const Target selecting =
      target.has_feature(Target::AVXVNNI) ? target.with_feature(Target::AVX512_Zen4) : target;
  const Halide::Module lowered = pipeline.compile_to_module(
      instance.arguments(), kernel.symbol, selecting, Halide::LinkageType::ExternalPlusArgv);
  if (target.has_gpu_feature()) kernel.source = device_source(lowered);
  if (settings["turing"] == "true") kernel.source = schedules::lowered_for_turing(kernel.source);

  Halide::Module module = with_runtime_calls(lowered, is_reference);
  ir::LoweredFunc& entry = module.functions().back();
  entry.args = in_call_order(entry.args);
  const std::string output = settings["output"];
  if (settings["emit"] == "llvm") {
    module.compile({{Halide::OutputFileType::llvm_assembly, output + ".ll"}});
  } else {
    module.compile({{Halide::OutputFileType::object, output + ".o"}});
  }
  if (target.has_gpu_feature() && language_of(target).suffix != nullptr)
    write_file(output + language_of(target).suffix, kernel.source);
  write_file(output + ".inc", descriptor(kernel, settings, target, entry.args));
}

}  // namespace autokernel::codegen
