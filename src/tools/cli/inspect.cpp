#include "src/tools/cli/commands.h"

namespace autokernel::cli {
namespace {

// Prints nothing but source, so that the output can be compiled.
void inspect_ascend(const ak_op& op, const Options& options) {
  if (!options.variant.empty() || options.cpu_level != AK_CPU_BEST)
    reject("--backend ascend takes no --variant or --cpu-level");
  const ak_ascend_source* chosen = nullptr;
  std::vector<std::string> translated;
  for (int i = 0; i < op.kernels->ascend_count; ++i) {
    const ak_ascend_source& entry = op.kernels->ascend[i];
    if (entry.refusal == nullptr) translated.emplace_back(entry.types);
    if (!options.types.empty() && options.types != entry.types) continue;
    if (chosen == nullptr || (chosen->refusal != nullptr && entry.refusal == nullptr))
      chosen = &entry;
  }
  const std::string choices = translated.empty() ? "none" : joined(translated, ", ");
  if (chosen == nullptr) {
    if (const char* reason = omission_for(op, AK_BACKEND_AUTO, options.types)) {
      fail(AK_UNSUPPORTED, op.name, ": ", reason);
    }
    reject(op.name, " has no such kernel for ascend; its types there are: ", choices);
  }
  if (chosen->refusal != nullptr)
    fail(AK_UNSUPPORTED, op.name, " has no Ascend C for ", chosen->types, ": ", chosen->refusal);
  if (options.json) {
    return print_json({{"kernel", concat(op.name, ".", chosen->types, ".ascend")},
                       {"backend", "ascend"},
                       {"type", chosen->types},
                       {"source", unpacked(chosen->source)}});
  }
  std::cout << "// Choose with --type from: " << choices << '\n' << unpacked(chosen->source);
}

}  // namespace

void inspect(const Registry& registry, const Options& options) {
  const ak_op& op = *registry.find(options.op);
  if (options.ascend) return inspect_ascend(op, options);
  const ak_backend backend = options.backend == AK_BACKEND_AUTO ? AK_BACKEND_CPU : options.backend;
  const auto runs_here = [&](ak_cpu_level level) {
    return options.cpu_level == AK_CPU_BEST ? ak_cpu_supports(level) != 0
                                            : level_includes(options.cpu_level, level);
  };
  const ak_kernel* chosen = nullptr;
  std::vector<std::string> all;
  for (const ak_kernel* kernel : kernels_of(op)) {
    if (kernel->backend != backend || !runs_here(kernel->cpu_level)) continue;
    const std::string choice = concat(kernel->types, " ", kernel->variant);
    if (std::find(all.begin(), all.end(), choice) == all.end()) all.push_back(choice);
    const bool wanted = (options.types.empty() || options.types == kernel->types) &&
                        (options.variant.empty() || options.variant == kernel->variant);
    if (wanted && (chosen == nullptr || (choice == concat(chosen->types, " ", chosen->variant) &&
                                         level_includes(kernel->cpu_level, chosen->cpu_level)))) {
      chosen = kernel;
    }
  }
  const std::string choices = joined(all, ", ");
  if (chosen == nullptr) {
    if (const char* reason = omission_for(op, backend, options.types)) {
      fail(AK_UNSUPPORTED, op.name, ": ", reason);
    }
    reject(op.name, " has no such kernel for ", ak_backend_name(backend),
           "; its types and variants are: ", choices.empty() ? "none" : choices);
  }
  // The default schedule's choices come first, up to an empty line.
  std::string loop_nest = unpacked(chosen->loop_nest);
  const size_t gap = loop_nest.find("\n\n");
  const std::string schedule = gap == std::string::npos ? "" : loop_nest.substr(0, gap + 1);
  if (!schedule.empty()) loop_nest.erase(0, gap + 2);
  if (options.json) {
    return print_json({{"kernel", chosen->name},
                       {"backend", ak_backend_name(backend)},
                       {"type", chosen->types},
                       {"variant", chosen->variant},
                       {"schedule", schedule},
                       {"loop_nest", loop_nest},
                       {"source", unpacked(chosen->source)}});
  }
  std::cout << "Kernel " << chosen->name << "\nChoose with --type and --variant from: " << choices
            << '\n';
  if (!schedule.empty()) std::cout << "\n== What the default schedule chose\n" << schedule;
  std::cout << "\n== Loop nest\n" << loop_nest;
  if (chosen->source.length > 0) std::cout << "\n== Source\n" << unpacked(chosen->source);
}

}  // namespace autokernel::cli
