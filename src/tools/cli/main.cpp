#include <CLI/CLI.hpp>

#include "src/tools/cli/commands.h"

namespace autokernel::cli {
namespace {

// `further` names come after `last`, and leave `result` alone.
template <class Enum>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Enum& result,
                        const char* (*name_of)(Enum), int32_t last, const std::string& help,
                        const std::vector<std::string>& further = {}) {
  std::vector<std::string> names;
  for (int value = 1; value <= last; ++value) names.emplace_back(name_of(static_cast<Enum>(value)));
  const auto choose = [&result, names](const std::string& name) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found != names.end()) result = static_cast<Enum>(found - names.begin() + 1);
  };
  names.insert(names.end(), further.begin(), further.end());
  return command.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(names));
}

CLI::Option* add_target_options(CLI::App& command, Options& options, const std::string& help,
                                const std::vector<std::string>& further_backends = {}) {
  add_choice(command, "--cpu-level", options.cpu_level, ak_cpu_level_name, ak_cpu_level_count(),
             "The CPU's instruction set");
  return add_choice(command, "--backend", options.backend, ak_backend_name, ak_backend_count(),
                    help, further_backends);
}

void define_run(CLI::App& command, Options& options) {
  command.add_option("op", options.op, "See `autokernel ops`")->required();
  command.add_option("inputs", options.inputs, "PNG or .npy files; - leaves an optional input out")
      ->required();
  command.add_option("-o,--output", options.output, "A .png or .npy file")->required();
  add_target_options(command, options, "Default: a GPU if there is one, else the CPU");
  command.add_option("--device", options.device, "An index or part of a name");
  command.add_flag("--no-fallback", options.no_fallback, "Fail rather than use the CPU instead");
  command.add_option_function<double>(
      "--gamma", [&options](double gamma) { options.gamma = gamma; },
      "Use this gamma table in place of a table file");
  command.add_option("--set", options.settings, "An attribute, as NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--initial", options.initial, "The output's old values, as gemm's beta needs");
  command.add_option("--variant", options.variant, "Allow only this kernel variant");
  command.add_option("--threads", options.threads, "CPU threads")
      ->check(CLI::Range(1, AK_MAX_THREADS));
  command.add_flag("--trace", options.trace, "List each allocation, copy, build and launch");
}

void define_tune(CLI::App& command, Options& options) {
  tuner::Request& request = options.tuning;
  const auto add_list = [&](const char* flag, std::vector<std::string>& list, const char* help) {
    return command.add_option(flag, list, help)->allow_extra_args(false);
  };
  command.add_option("op", options.op, "See `autokernel ops`")->required();
  add_list("--shape", request.shapes, "A call's inputs and attributes: f16:512x64,64x96,alpha=2");
  add_list("--shapes", request.shape_files, "A file with one such call on each line");
  add_target_options(command, options, "Default: a GPU if there is one, else the CPU");
  command.add_option("--device", options.device, "An index or part of a name");
  command.add_option("--threads", options.threads, "CPU threads")
      ->check(CLI::Range(1, AK_MAX_THREADS));
  command.add_option("--seconds", request.seconds, "The time budget")
      ->check(CLI::Range(0.0, 1e7))
      ->capture_default_str();
  command.add_option("--least-gain", request.least_gain, "What an entry must gain, in per cent")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  CLI::Option* build =
      command.add_option("--build", request.build, "The CMake build folder, to build candidates");
  command.add_option("--work", request.work, "A folder for candidates and timings");
  command.add_option("--table", request.table, "Default: the one that the build reads");
  command.add_option("--scope", request.scope, "Which devices the entries are for")
      ->check(CLI::IsMember({"device", "architecture", "default"}))
      ->capture_default_str();
  command.add_flag("--any-shape", request.any_shape, "Make one entry, for every shape");
  add_list("--vary", request.space, "Values to try, as NAME=A,B,C, in place of the op's own list")
      ->needs(build);
  add_list("--variant", request.variants, "Try only this variant, with its parameters");
  CLI::Option* build_only =
      command.add_flag("--build-only", request.build_only, "Build candidates for another machine")
          ->needs(build)
          ->needs("--backend");
  command.add_option("--type", request.types, "With --build-only: only for these types")
      ->needs(build_only);
}

int dispatch(int argc, char** argv, Options& options) {
  CLI::App app("Runs, inspects, checks and tunes AutoKernel's kernels.", "autokernel");
  app.set_version_flag("--version", ak_version());
  app.require_subcommand(1);
  const auto add_common_options = [&](CLI::App* to) {
    to->add_flag_callback("--json", [&] { options.json = true; }, "Print one JSON document");
    const auto load = [&](const std::string& path) { options.libraries.push_back(path); };
    to->add_option_function<std::string>("--load", load, "A shared op library; may be repeated")
        ->type_name("PATH")
        ->trigger_on_parse();
    return to;
  };
  add_common_options(&app);
  const auto add_command = [&](const std::string& name, const std::string& help) {
    return add_common_options(app.add_subcommand(name, help));
  };
  const CLI::App* devices =
      add_command("devices", "List devices, and why a back end is unavailable");
  const CLI::App* ops = add_command("ops", "List the ops and their schemas");
  CLI::App* running = add_command("run", "Run an op on PNG or .npy files");
  define_run(*running, options);
  CLI::App* inspecting = add_command("inspect", "Show a kernel's loop nest and source");
  inspecting->add_option("op", options.op, "See `autokernel ops`")->required();
  add_target_options(*inspecting, options, "Default: cpu", {"ascend"})
      ->each([&](const std::string& name) { options.ascend = name == "ascend"; });
  inspecting->add_option("--type", options.types, "Such as f32 or u8_f32; default: the first");
  inspecting->add_option("--variant", options.variant, "Default: the first");
  CLI::App* tuning = add_command("tune", "Search an op's schedules, and write its tuning table");
  define_tune(*tuning, options);
  CLI::App* verifying = add_command("verify", "Check every kernel against its op's reference");
  verifying->add_option("ops", options.ops, "Default: all");
  add_target_options(*verifying, options, "Default: all");
  verifying->add_option("--device", options.device, "An index or part of a name")
      ->needs("--backend");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& finished) {
    return app.exit(finished);
  } catch (const CLI::ParseError& error) {
    options.json = std::count(argv, argv + argc, std::string("--json")) > 0;
    reject(error.what(), " (see --help)");
  }
  const Registry registry = Registry::with_builtins();
  for (const std::string& path : options.libraries) registry.load(path);
  if (*devices) list_devices(options);
  if (*ops) list_ops(registry, options);
  if (*running) run(registry, options);
  if (*tuning) tune(registry, options);
  if (*inspecting) inspect(registry, options);
  return *verifying && !verify(registry, options) ? 1 : 0;
}

}  // namespace
}  // namespace autokernel::cli

int main(int argc, char** argv) {
  using namespace autokernel;
  cli::Options options;
  std::array<char, AK_MESSAGE_SIZE> message{};
  int result = 0;
  const ak_status status = capture(message.data(), [&] {
    result = cli::dispatch(argc, argv, options);
    if (!std::cout.flush()) reject("cannot write to standard output");
  });
  if (status == AK_OK) return result;
  std::cerr << "autokernel: " << message.data() << '\n';
  capture(message.data(), [&] {
    if (options.json) cli::print_json({{"error", message.data()}, {"status", status}});
  });
  return 1;
}
