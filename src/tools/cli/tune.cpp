#include "src/tools/cli/commands.h"
#include "src/tools/tuner/search.h"

namespace autokernel::cli {
namespace {

using tuner::Budget;
using tuner::Candidate;
using tuner::Request;
using tuner::Workshop;

void build_candidates(const Workshop& workshop, const Options& options, const Budget& budget) {
  std::string target = ak_backend_name(options.backend);
  if (options.backend == AK_BACKEND_CPU) {
    if (options.cpu_level == AK_CPU_BEST) reject("--build-only for the CPU needs --cpu-level");
    target = ak_cpu_level_name(options.cpu_level);
  }
  const std::vector<Candidate> all =
      workshop.recipe()->candidates(options.tuning, options.tuning.types, target);
  if (all.empty()) reject(options.op, " has no such kernel with parameters to vary for ", target);
  const auto count = [&](const auto& holds) {
    return std::count_if(all.begin(), all.end(), holds);
  };
  const auto is_built = [&](const Candidate& each) { return workshop.is_built(each); };
  const auto failed = [&](const Candidate& each) { return !workshop.failure(each).empty(); };
  for (auto next = all.begin(); next != all.end() && budget.left() > 0;) {
    std::vector<Candidate> batch;
    for (; next != all.end() && batch.size() < Workshop::jobs(); ++next) {
      if (!is_built(*next) && !failed(*next)) batch.push_back(*next);
    }
    workshop.build(batch);
    for (const Candidate& each : batch)
      budget.say(each.name() +
                 (failed(each) ? ": not built: " + workshop.failure(each) : ": built"));
  }
  if (options.json) {
    return print_json({{"built", count(is_built)}, {"failed", count(failed)}, {"all", all.size()}});
  }
  std::cout << count(is_built) << " of " << all.size() << " candidates are built, and "
            << count(failed) << " cannot be\n";
}

void print_outcomes(const std::vector<tuner::Outcome>& outcomes, const std::string& table,
                    bool json) {
  Json classes = Json::array();
  for (const auto& [entry, timed, untried, rejected] : outcomes) {
    classes.push_back({{"types", entry.types},
                       {"class", entry.shape_class},
                       {"variant", entry.variant},
                       {"speed", entry.speed},
                       {"timed", timed},
                       {"untried", untried},
                       {"rejected", rejected}});
    if (json) continue;
    std::cout << entry.types << ' ' << entry.shape_class << ": "
              << (entry.variant.empty()
                      ? "the op's own choice stands"
                      : concat(entry.variant, ", ", std::round(entry.speed * 100) / 100,
                               " times as fast"))
              << " (" << timed << " timed, " << rejected.size() << " rejected, " << untried
              << " untried)\n";
  }
  if (json) return print_json({{"table", table}, {"classes", classes}});
  if (!outcomes.empty()) std::cout << "The table is " << table << "; build again to use it.\n";
}

// A user's op comes with its work folder, unless it was loaded.
const ak_op& op_to_tune(const Registry& registry, const Workshop& workshop,
                        const Options& options) {
  if (!options.libraries.empty() || workshop.op_library().empty())
    return *registry.find(options.op);
  const Registry own;
  own.load(workshop.op_library());
  return *own.find(options.op);
}

}  // namespace

void tune(const Registry& registry, const Options& options) {
  Request request = options.tuning;
  const Budget budget(request.seconds);
  if (request.build.empty() && request.work.empty())
    reject("tune needs --build, or a --work folder to time without building");
  if (options.op.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    reject("\"", options.op, "\" is not an op's name");
  std::optional<tuner::Recipe> recipe;
  if (!request.build.empty()) {
    recipe.emplace(request.build, options.op);
    for (const std::string& variant : request.variants) {
      const auto is_it = [&](const auto& kernel) { return kernel.built.base == variant; };
      if (std::none_of(recipe->kernels.begin(), recipe->kernels.end(), is_it))
        reject(options.op, " has no variant \"", variant, "\"");
    }
  }
  if (request.work.empty()) request.work = request.build + "/tuning";
  if (request.table.empty())
    request.table = recipe ? recipe->table : request.work + "/" + options.op + ".json";
  Workshop workshop(request.work, options.op, recipe);
  const ak_op& op = op_to_tune(registry, workshop, options);
  if (op.kernels->count > 0) workshop.name_fixed_types(op.kernels->kernels[0]->types);
  if (request.build_only) return build_candidates(workshop, options, budget);

  const std::vector<tuner::Call> calls = tuner::calls_in(op, request);
  tuner::check_table(request.table, op.name);
  ContextOptions device(options.backend, AK_FALLBACK_NEVER);
  device.device = options.device.c_str();
  device.cpu_level = options.cpu_level;
  device.threads = options.threads;
  // Candidates would fill the cache with binaries that are never used again.
  device.cache_directory = "";
  print_outcomes(tuner::search(op, calls, device, workshop, request, budget), request.table,
                 options.json);
}

}  // namespace autokernel::cli
