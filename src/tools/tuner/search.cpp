#include "src/tools/tuner/search.h"

#include <set>

#include "src/tools/tuner/journal.h"
#include "src/tools/tuner/process.h"
#include "src/tools/tuner/trial.h"

namespace autokernel::tuner {
namespace {

constexpr int kRounds = 3;
constexpr int kFinalRounds = 9;
constexpr size_t kFinalists = 3;

// What a table's entry may lose on one call of its class.
constexpr double kWorstLoss = 0.95;

// A variant that is slower than this share of the best is not varied.
constexpr double kWorthVarying = 0.6;

// What all classes share.
struct Session {
  const ak_op& op;
  const Workshop& workshop;
  const Request& request;
  const Budget& budget;
  Supervisor& supervisor;
  Context context;
  Journal journal;

  // Timings and faults on one device say nothing of another.
  std::string key(const std::string& text) const {
    const ak_device_info& device = context.device();
    return concat(device.name, " ", architecture_of(device), " x", device.compute_units, " | ",
                  text);
  }
};

Candidate candidate_for(const ak_kernel& kernel) {
  const bool on_cpu = kernel.backend == AK_BACKEND_CPU;
  return {kernel.types,
          on_cpu ? ak_cpu_level_name(kernel.cpu_level) : ak_backend_name(kernel.backend),
          kernel.variant};
}

std::string two_places(double number) {
  char text[32];
  std::snprintf(text, sizeof text, "%.2f", number);
  return text;
}

// Times the kernels that are built, then climbs from the best by changing a parameter at a time.
class ClassSearch {
 public:
  ClassSearch(Session& session, const std::vector<const Call*>& calls, double seconds)
      : session_(session), end_(session.budget.spent() + seconds) {
    for (const Call* call : calls) trials_.emplace_back(session.context, session.op, *call);
    untuned_ = &trials_.front().untuned_kernel();
    tuned_ = &trials_.front().tuned_kernel();
  }

  Outcome run() {
    std::set<std::string> compiled;
    for (const ak_kernel* kernel : compiled_kernels()) {
      compiled.insert(candidate_for(*kernel).name());
      measure(candidate_for(*kernel), kernel);
    }
    std::vector<Candidate> open;
    for (const Candidate& candidate :
         session_.workshop.candidates(session_.request, untuned_->types)) {
      if (compiled.count(candidate.name()) > 0) continue;
      if (is_known(candidate)) {
        measure(candidate, nullptr);
      } else {
        open.push_back(candidate);
      }
    }
    while (time_remains() && try_most_promising(open)) continue;
    outcome_.untried += static_cast<int>(std::count_if(
        open.begin(), open.end(), [&](const Candidate& each) { return promise(each) > 0; }));
    choose();
    return outcome_;
  }

 private:
  struct Timed {
    Candidate candidate;
    const ak_kernel* kernel;  // Null until it is loaded.
    double speed;
  };

  bool time_remains() const { return session_.budget.spent() < end_; }

  // Those that the context would use: for each variant, that of the highest CPU level.
  std::vector<const ak_kernel*> compiled_kernels() const {
    std::map<std::string, const ak_kernel*> highest;
    for (const ak_kernel* kernel : kernels_of(session_.op)) {
      if (kernel == find_kernel(session_.op, untuned_->backend, session_.context.device().cpu_level,
                                kernel->variant, untuned_->types)) {
        highest[kernel->variant] = kernel;
      }
    }
    std::vector<const ak_kernel*> kernels;
    for (const auto& [variant, kernel] : highest) {
      const std::string base(base_variant(variant));
      // What a table has chosen always takes part, so that only a faster kernel replaces it.
      if (kernel == tuned_ ||
          (session_.request.takes(base) && kernel->cpu_level == highest.at(base)->cpu_level))
        kernels.push_back(kernel);
    }
    return kernels;
  }

  std::string key(const Trial& trial, const Candidate& candidate, int rounds) const {
    return session_.key(concat(trial.call().text, " | ", candidate.name(), " | ", rounds));
  }

  std::string rejection(const Candidate& candidate) const {
    return session_.workshop.failure(candidate) +
           session_.journal.rejection(session_.key(candidate.name()));
  }

  bool is_known(const Candidate& candidate) const {
    return !rejection(candidate).empty() ||
           session_.journal.speed(key(trials_.back(), candidate, kRounds)).has_value();
  }

  // False if the candidate is found wrong.
  bool guarded(Timed& timed, const std::function<void()>& work) {
    if (timed.kernel == nullptr) timed.kernel = session_.workshop.load(timed.candidate);
    double untuned = 0;
    for (const Trial& trial : trials_) untuned += trial.untuned_seconds();
    const std::string name = session_.key(timed.candidate.name());
    std::string cause;
    session_.supervisor.watch(name, static_cast<unsigned>(120 + 100 * untuned), [&] {
      try {
        work();
      } catch (const Error& error) {
        if (error.status() != AK_CHECK_FAILED) throw;
        cause = error.what();
      }
    });
    if (cause.empty()) return true;
    session_.journal.record_rejection(name, cause);
    session_.budget.say(concat("  ", timed.candidate.variant(), ": rejected: ", cause));
    outcome_.rejected[timed.candidate.variant()] = cause;
    return false;
  }

  // One for each trial; none if the candidate is found wrong.
  std::vector<double> speeds_of(Timed& timed, int rounds) {
    std::vector<double> speeds;
    for (Trial& trial : trials_) {
      const std::string name = key(trial, timed.candidate, rounds);
      if (!session_.journal.speed(name)) {
        double speed = 0;
        if (!guarded(timed, [&] { speed = trial.speed_of(*timed.kernel, rounds); })) return {};
        session_.journal.record_speed(name, speed);
      }
      speeds.push_back(*session_.journal.speed(name));
    }
    return speeds;
  }

  // Geometric. Where a kernel does not take a call, the untuned choice will.
  static double mean_of(const std::vector<double>& speeds) {
    double logarithm = 0;
    for (const double speed : speeds) logarithm += speed > 0 ? std::log(speed) : 0;
    const bool takes_any =
        std::any_of(speeds.begin(), speeds.end(), [](double s) { return s > 0; });
    return takes_any ? std::exp(logarithm / static_cast<double>(speeds.size())) : 0;
  }

  void measure(const Candidate& candidate, const ak_kernel* kernel) {
    if (const std::string cause = rejection(candidate); !cause.empty()) {
      outcome_.rejected[candidate.variant()] = cause;
      return;
    }
    const bool is_new = !is_known(candidate);
    if (is_new && kernel != nullptr && session_.budget.left() <= 0) {
      ++outcome_.untried;
      return;
    }
    Timed timed{candidate, kernel, 0};
    timed.speed = mean_of(speeds_of(timed, kRounds));
    if (timed.speed == 0) return;
    timed_.push_back(timed);
    best_ = std::max(best_, timed.speed);
    if (!is_new) return;
    ++outcome_.timed;
    session_.budget.say(concat("  ", candidate.variant(), ": ", two_places(timed.speed), ", best ",
                               two_places(best_)));
  }

  // That of its fastest relative, less a little for each step away; 0 if it is not worth a try.
  double promise(const Candidate& candidate) const {
    double most = 0;
    for (const Timed& timed : timed_) {
      if (timed.candidate.base != candidate.base || timed.candidate.target != candidate.target ||
          timed.speed < kWorthVarying * best_) {
        continue;
      }
      most = std::max(most, timed.speed * std::pow(0.9, timed.candidate.distance_to(candidate)));
    }
    return most;
  }

  bool try_most_promising(std::vector<Candidate>& open) {
    const Workshop& workshop = session_.workshop;
    std::multimap<double, size_t, std::greater<>> ranked;
    for (size_t i = 0; i < open.size(); ++i) {
      if (const double hope = promise(open[i]); hope > 0) ranked.emplace(hope, i);
    }
    std::vector<Candidate> batch;
    std::vector<Candidate> unbuilt;
    for (const auto& [hope, index] : ranked) {
      // One that is built costs little, and may change what is most promising.
      const bool is_built = workshop.is_built(open[index]);
      if (is_built && !batch.empty()) continue;
      batch.push_back(open[index]);
      if (!is_built) unbuilt.push_back(open[index]);
      if (is_built || batch.size() == Workshop::jobs()) break;
    }
    workshop.build(unbuilt);
    for (const Candidate& candidate : batch) {
      if (const std::string cause = workshop.failure(candidate); !cause.empty())
        session_.budget.say(concat("  ", candidate.variant(), ": not built: ", cause));
      measure(candidate, nullptr);
      open.erase(std::find_if(open.begin(), open.end(), [&](const Candidate& each) {
        return each.base == candidate.base && each.name() == candidate.name();
      }));
    }
    return !batch.empty();
  }

  // The fastest of many noisy timings is partly luck, so the first few are timed again.
  void choose() {
    std::stable_sort(timed_.begin(), timed_.end(),
                     [](const Timed& a, const Timed& b) { return a.speed > b.speed; });
    Entry& entry = outcome_.entry;
    entry.types = untuned_->types;
    entry.target = candidate_for(*untuned_).target;
    const double least_speed = 1 + session_.request.least_gain / 100;
    size_t finalists = 0;
    for (Timed& timed : timed_) {
      if (timed.speed < least_speed || finalists == kFinalists) break;
      const std::vector<double> speeds = speeds_of(timed, kFinalRounds);
      const auto loses = [](double speed) { return speed > 0 && speed < kWorstLoss; };
      const double needed = entry.variant.empty() ? least_speed : entry.speed;
      if (mean_of(speeds) >= needed && std::none_of(speeds.begin(), speeds.end(), loses)) {
        if (!guarded(timed, [&] { verify_kernel(session_.context, session_.op, *timed.kernel); }))
          continue;
        entry.target = timed.candidate.target;
        entry.variant = timed.candidate.variant();
        entry.speed = mean_of(speeds);
      }
      ++finalists;
    }
    // With no entry, one for a wider scope would take the class over.
    const auto agrees = [&](const Trial& trial) { return &trial.untuned_kernel() == untuned_; };
    if (entry.variant.empty() && std::all_of(trials_.begin(), trials_.end(), agrees) &&
        tuned_ != untuned_) {
      entry.variant = untuned_->variant;
    }
  }

  Session& session_;
  double end_;
  std::list<Trial> trials_;
  const ak_kernel* untuned_;
  const ak_kernel* tuned_;
  std::vector<Timed> timed_;
  double best_ = 1;
  Outcome outcome_;
};

struct ShapeClass {
  std::string types;  // Of the inputs.
  std::string name;
  std::vector<const Call*> calls;
};

// Those that earlier runs measured least come first.
std::vector<ShapeClass> classes_of(const std::vector<Call>& calls, const Session& session) {
  std::vector<ShapeClass> classes;
  for (const Call& call : calls) {
    std::string types;
    for (const std::optional<Tensor>& input : call.inputs) {
      const std::string name = input ? type_name(input->dtype) : "";
      if (input && types.rfind(name, 0) != 0) types += (types.empty() ? "" : "_") + name;
    }
    const ShapeClass own{
        types, session.request.any_shape ? "" : class_of(session.context, session.op, call), {}};
    auto found = std::find_if(classes.begin(), classes.end(), [&](const ShapeClass& other) {
      return other.types == own.types && other.name == own.name;
    });
    if (found == classes.end()) found = classes.insert(found, own);
    found->calls.push_back(&call);
  }
  const auto measured = [&](const ShapeClass& each) {
    return session.journal.count_starting_with(session.key(each.calls.back()->text + " | "));
  };
  std::stable_sort(classes.begin(), classes.end(),
                   [&](const auto& a, const auto& b) { return measured(a) < measured(b); });
  return classes;
}

}  // namespace

std::vector<Outcome> search(const ak_op& op, const std::vector<Call>& calls,
                            const ContextOptions& device, const Workshop& workshop,
                            const Request& request, const Budget& budget) {
  Supervisor supervisor([&](const std::string& candidate, const std::string& cause) {
    Journal(workshop.journal_path()).record_rejection(candidate, cause);
    budget.say(concat("  ", candidate, ": rejected: ", cause));
  });
  Session session{
      op, workshop, request, budget, supervisor, Context(device), Journal(workshop.journal_path())};
  const std::vector<ShapeClass> classes = classes_of(calls, session);
  std::vector<Outcome> outcomes;
  for (const ShapeClass& each : classes) {
    if (budget.left() <= 0) {
      budget.say(concat(classes.size() - outcomes.size(), " classes are left; run again to go on"));
      break;
    }
    budget.say(concat("class ", outcomes.size() + 1, " of ", classes.size(), ": ", each.types, " ",
                      each.name.empty() ? "of any shape" : each.name));
    // A fifth is kept for the finalists.
    const double share =
        0.8 * budget.left() / static_cast<double>(classes.size() - outcomes.size());
    Entry& entry = outcomes.emplace_back(ClassSearch(session, each.calls, share).run()).entry;
    entry.shape_class = each.name;
    if (request.scope == "device") entry.device = session.context.device().name;
    if (request.scope == "architecture")
      entry.architecture = architecture_of(session.context.device());
    // A search that stopped before the op's own kernels were timed has nothing to overrule.
    if (!entry.variant.empty() || budget.left() > 0) put_in_table(request.table, op.name, entry);
  }
  return outcomes;
}

}  // namespace autokernel::tuner
