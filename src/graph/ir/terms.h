// Integer arithmetic on extents, which compiling takes out of the graph and binding works out.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

namespace autokernel::graph {

struct Term {
  enum Kind : uint8_t {
    kNumber,  // `number` itself.
    kExtent,  // Of value `a`, along axis `number`.
    // The rest are functions of the terms a, b and c. They wrap.
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,     // Towards zero.
    kRemainder,  // With the dividend's sign.
    kModulo,     // With the divisor's.
    kMaximum,
    kMinimum,
    kEqual,
    kLess,
    kLessEqual,
    kLow32,
    kSelect
  };

  Kind kind;
  int a = 0, b = 0, c = 0;
  int64_t number = 0;
  int node = 0;  // The first that asked for it.
};

int64_t computed(Term::Kind kind, int64_t a, int64_t b, int64_t c = 0);

// Each term comes after those that it reads, and no two are alike.
class Terms {
 public:
  Terms() { number(0); }  // So an operand that is not used is a number.

  int number(int64_t value) { return add({Term::kNumber, 0, 0, 0, value}); }
  int extent(int value, int axis) { return add({Term::kExtent, value, 0, 0, axis}); }
  int function(Term::Kind kind, int node, int a, int b = 0, int c = 0);

  const std::vector<Term>& all() const { return all_; }

 private:
  int add(const Term& term);

  std::vector<Term> all_;
  std::map<std::tuple<int, int, int, int, int64_t>, int> places_;
};

}  // namespace autokernel::graph
