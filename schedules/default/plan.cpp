#include "schedules/default/plan.h"

#include <regex>

#include "schedules/default/stages.h"
#include "schedules/funcs.h"

namespace autokernel::schedules::nests {
namespace {

Role::Kind kind_of(const ir::Function& func, const ir::Definition& stage, const std::string& rvar) {
  if (ir::can_parallelize_rvar(rvar, func.name(), stage)) return Role::kAxis;
  if (scan_of(func, stage)) return Role::kScan;
  for (const Expr& index : stage.args()) {
    for (const auto& any : stage.schedule().rvars()) {
      if (ir::expr_uses_var(index, any.var)) return Role::kScatter;
    }
  }
  return Role::kReduction;
}

bool reads_own_point(const ir::Function& func) {
  const std::vector<Read> reads = distinct_reads(func, func.definition());
  const Values& own = func.definition().args();
  return func.is_pure() && std::all_of(reads.begin(), reads.end(), [&](const Read& read) {
           return std::equal(own.begin(), own.end(), read.indices.begin(), read.indices.end(),
                             [](const Expr& a, const Expr& b) { return ir::graph_equal(a, b); });
         });
}

}  // namespace

std::string spoken(const std::string& func) {
  return std::regex_replace(func, std::regex(R"(\$\d+|_point(\$\d+|_\d+)?$)"), "");
}

void Plan::learn_loops(const Halide::Pipeline& pipeline) {
  constexpr int kLongestShort = 64;
  const std::vector<ir::Function> funcs = funcs_of(pipeline);
  is_elementwise = std::all_of(funcs.begin(), funcs.end(), reads_own_point);
  for (const ir::Function& func : funcs) {
    const std::vector<ir::Definition> stages = stages_of(func);
    for (size_t i = 0; i < stages.size(); ++i) {
      Role role{Role::kAxis, func.name(), func.name() + ".s" + std::to_string(i) + ".", {}};
      for (const Halide::Var& axis : pure_variables(func, stages[i])) {
        if (strip_loops.count(role.stage + axis.name()) == 0)
          roles_[role.stage + axis.name()] = role;
      }
      const auto& rvars = stages[i].schedule().rvars();
      if (rvars.empty()) continue;
      if (!target.has_feature(Halide::Target::StrictFloat))
        role.reducer = reducer_of(func, stages[i]);
      role.is_contraction = is_contraction(func);
      for (const auto& rvar : rvars) {
        role.kind = kind_of(func, stages[i], rvar.var);
        role.is_long =
            usual_extent(rvar.extent) > kLongestShort && !is_window(func, stages[i], rvar.var);
        roles_[role.stage + rvar.var] = role;
      }
    }
  }
}

const Role& Plan::role_of(const std::string& loop) const {
  static const Role other;
  const auto found = roles_.find(ir::replace_all(loop, ".rebased", ""));
  return found != roles_.end() ? found->second : other;
}

void Plan::note(const std::string& func, const std::string& choice) {
  auto entry = std::find_if(notes_.begin(), notes_.end(),
                            [&](const auto& each) { return each.first == spoken(func); });
  if (entry == notes_.end()) entry = notes_.insert(entry, {spoken(func), {}});
  std::vector<std::string>& choices = entry->second;
  if (std::count(choices.begin(), choices.end(), choice) == 0) choices.push_back(choice);
}

void Plan::note_loop(const std::string& loop, const std::string& choice) {
  if (!role_of(loop).func.empty()) note(role_of(loop).func, choice);
}

std::string Plan::notes() const {
  std::string text;
  for (const auto& [func, choices] : notes_) {
    text += func + ":\n";
    for (const std::string& choice : choices) text += "  " + choice + "\n";
  }
  return text;
}

}  // namespace autokernel::schedules::nests
