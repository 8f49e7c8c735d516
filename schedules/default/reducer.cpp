#include "schedules/default/reducer.h"

namespace autokernel::schedules::nests {
namespace {

using ir::IRNodeType;

bool calls(const Expr& value, const std::string& func) {
  bool found = false;
  for_each_node<ir::Call>(value, [&](const ir::Call* call) { found |= call->name == func; });
  return found;
}

// Which element of `func` at `args` the value is; -1 if it is none.
int own_element(const Expr& value, const std::string& func, const Values& args) {
  const auto* call = value.as<ir::Call>();
  const auto same = [](const Expr& a, const Expr& b) { return ir::graph_equal(a, b); };
  const bool is_own = call != nullptr && call->name == func &&
                      std::equal(args.begin(), args.end(), call->args.begin(), same);
  return is_own ? call->value_index : -1;
}

template <class Node>
bool joins_variables(const Expr& pattern) {
  const Node* node = pattern.as<Node>();
  return node != nullptr && node->a.template as<ir::Variable>() != nullptr &&
         node->b.template as<ir::Variable>() != nullptr;
}

// The smaller side and the larger; undefined unless the comparison is strict.
std::pair<Expr, Expr> sides_of(const Expr& condition) {
  if (const auto* less = condition.as<ir::LT>()) return {less->a, less->b};
  if (const auto* greater = condition.as<ir::GT>()) return {greater->b, greater->a};
  return {};
}

}  // namespace

std::optional<Reducer> Reducer::of(const std::string& func, const Values& args,
                                   const Values& values, const std::vector<std::string>& rvars) {
  if (auto search = search_of(func, args, values, rvars)) return search;
  for (size_t i = 0; i < values.size(); ++i) {
    bool is_alone = !values[i].type().is_bool();
    for_each_node<ir::Call>(values[i], [&](const ir::Call* call) {
      is_alone &= call->name != func || own_element(call, func, args) == static_cast<int>(i);
    });
    if (!is_alone || !calls(values[i], func)) return std::nullopt;
  }
  const ir::AssociativeOp found = ir::prove_associativity(func, args, values);
  if (!found.associative()) return std::nullopt;
  Reducer reducer;
  reducer.size_ = values.size();
  for (const Expr& pattern : found.pattern.ops) {
    if (!joins_variables<ir::Add>(pattern) && !joins_variables<ir::Mul>(pattern) &&
        !joins_variables<ir::Min>(pattern) && !joins_variables<ir::Max>(pattern)) {
      return std::nullopt;
    }
    reducer.operations_.push_back(pattern.node_type());
  }
  return reducer;
}

std::optional<Reducer> Reducer::search_of(const std::string& func, const Values& args,
                                          const Values& values,
                                          const std::vector<std::string>& rvars) {
  Values taken;
  Expr condition;
  Values whole;
  for (const Expr& value : values) whole.push_back(ir::substitute_in_all_lets(value));
  for (const Expr& value : whole) {
    if (const auto* choice = value.as<ir::Select>()) condition = choice->condition;
  }
  const auto [smaller, larger] =
      condition.defined() ? sides_of(condition) : std::pair<Expr, Expr>();
  if (!smaller.defined()) return std::nullopt;
  Reducer search;
  search.size_ = values.size();
  search.seeks_largest_ = own_element(smaller, func, args) >= 0;
  const Expr best = search.seeks_largest_ ? smaller : larger;
  const Expr candidate = search.seeks_largest_ ? larger : smaller;
  if (own_element(best, func, args) < 0) return std::nullopt;
  search.key_ = own_element(best, func, args);

  const auto extreme = [&](const Expr& a, const Expr& b) {
    return search.seeks_largest_ ? ir::Max::make(a, b) : ir::Min::make(a, b);
  };
  for (size_t i = 0; i < whole.size(); ++i) {
    const auto* choice = whole[i].as<ir::Select>();
    if (choice != nullptr && ir::graph_equal(choice->condition, condition) &&
        own_element(choice->false_value, func, args) == static_cast<int>(i)) {
      taken.push_back(choice->true_value);
    } else if (i == search.key_ && (ir::graph_equal(whole[i], extreme(best, candidate)) ||
                                    ir::graph_equal(whole[i], extreme(candidate, best)))) {
      taken.push_back(candidate);
    }
    if (taken.size() <= i || calls(taken[i], func) || taken[i].type().is_bool())
      return std::nullopt;
  }
  if (!ir::graph_equal(taken[search.key_], candidate)) return std::nullopt;
  // Without each variable, there is no telling which of two equal terms came first.
  for (const std::string& rvar : rvars) {
    const auto place = std::find_if(taken.begin(), taken.end(), [&](const Expr& value) {
      return ir::graph_equal(value, variable_of(rvar));
    });
    if (place == taken.end()) return std::nullopt;
    search.places_.push_back(place - taken.begin());
  }
  return search;
}

bool Reducer::is_sum() const {
  return !is_search() && std::all_of(operations_.begin(), operations_.end(),
                                     [](IRNodeType each) { return each == IRNodeType::Add; });
}

// A minimum starts from the total itself, since fast-math has no infinity.
Values Reducer::start(const Values& totals) const {
  Values values = totals;
  for (size_t i = 0; i < operations_.size(); ++i) {
    if (operations_[i] == IRNodeType::Add) values[i] = ir::make_zero(totals[i].type());
    if (operations_[i] == IRNodeType::Mul) values[i] = ir::make_one(totals[i].type());
  }
  return values;
}

Values Reducer::merged(const Values& a, const Values& b) const {
  Values values(size_);
  for (size_t i = 0; i < operations_.size(); ++i) {
    const IRNodeType operation = operations_[i];
    values[i] = operation == IRNodeType::Add   ? a[i] + b[i]
                : operation == IRNodeType::Mul ? a[i] * b[i]
                : operation == IRNodeType::Min ? min(a[i], b[i])
                                               : max(a[i], b[i]);
  }
  if (!is_search()) return values;
  Expr is_earlier = ir::const_false(a[0].type().lanes());
  for (const size_t i : places_) is_earlier = b[i] < a[i] || (b[i] == a[i] && is_earlier);
  const Expr is_better = seeks_largest_ ? a[key_] < b[key_] : b[key_] < a[key_];
  const Expr wins = is_better || (a[key_] == b[key_] && is_earlier);
  for (size_t i = 0; i < size_; ++i) values[i] = select(wins, b[i], a[i]);
  return values;
}

}  // namespace autokernel::schedules::nests
