#include "src/graph/ir/terms.h"

#include <algorithm>

#include "autokernel/error.hpp"

namespace autokernel::graph {

int64_t computed(Term::Kind kind, int64_t a, int64_t b, int64_t c) {
  const auto wrapping = static_cast<uint64_t>(a);
  if (b == 0 && kind >= Term::kDivide && kind <= Term::kModulo)
    reject("an integer is divided by zero");
  switch (kind) {
    case Term::kAdd:
      return static_cast<int64_t>(wrapping + b);
    case Term::kSubtract:
      return static_cast<int64_t>(wrapping - b);
    case Term::kMultiply:
      return static_cast<int64_t>(wrapping * b);
    case Term::kDivide:
      return b == -1 ? static_cast<int64_t>(0 - wrapping) : a / b;
    case Term::kRemainder:
      return b == -1 ? 0 : a % b;
    case Term::kModulo: {
      const int64_t rest = computed(Term::kRemainder, a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case Term::kMaximum:
      return std::max(a, b);
    case Term::kMinimum:
      return std::min(a, b);
    case Term::kEqual:
      return a == b ? 1 : 0;
    case Term::kLess:
      return a < b ? 1 : 0;
    case Term::kLessEqual:
      return a <= b ? 1 : 0;
    case Term::kLow32:
      return static_cast<int32_t>(a);
    default:
      return a != 0 ? b : c;
  }
}

int Terms::function(Term::Kind kind, int node, int a, int b, int c) {
  const auto is_number = [&](int term) { return all_[term].kind == Term::kNumber; };
  const bool divides_by_zero = kind >= Term::kDivide && kind <= Term::kModulo && b == 0;
  if (kind == Term::kSelect && is_number(a)) return all_[a].number != 0 ? b : c;
  if (is_number(a) && is_number(b) && is_number(c) && !divides_by_zero)
    return number(computed(kind, all_[a].number, all_[b].number, all_[c].number));
  // Exporters test each extent for -1 before they broadcast.
  if (kind == Term::kEqual && all_[a].kind == Term::kExtent && is_number(b) && all_[b].number < 0)
    return number(0);
  return add({kind, a, b, c, 0, node});
}

int Terms::add(const Term& term) {
  const auto [place, is_new] = places_.emplace(
      std::tuple(term.kind, term.a, term.b, term.c, term.number), static_cast<int>(all_.size()));
  if (is_new) all_.push_back(term);
  return place->second;
}

}  // namespace autokernel::graph
