// Element types, and how kernels hold them.
#pragma once

#include <string>

#include "Halide.h"

namespace autokernel::schedules {

struct Element {
  // Number `which` of the types in a name such as "u8_f32"; the last one serves for all later ones.
  static Element named(const std::string& types, size_t which = 0);

  // A buffer's type. Half precision is carried as its bits, which every back end can load.
  Halide::Type stored() const {
    return type.is_float() && type.bits() == 16 ? Halide::UInt(16) : type;
  }

  // Between a stored value and one to compute with, which is f32 for f16 and bf16.
  Halide::Expr widened(const Halide::Expr& stored, const Halide::Target& target) const;
  Halide::Expr narrowed(const Halide::Expr& value, const Halide::Target& target) const;

  Halide::Type type;
};

// Sets a generator's buffers to one type and rank.
template <class... Buffers>
void declare(const Element& element, int rank, Buffers&... buffers) {
  (buffers.set_type(element.stored()), ...);
  (buffers.set_dimensions(rank), ...);
}

// `rank` variables, innermost first.
std::vector<Halide::Var> coordinates(int rank);

// Unlike select(), evaluates only the side that is taken. The schedule must call take_branches().
Halide::Expr branch(const Halide::Expr& condition, const Halide::Expr& taken,
                    const Halide::Expr& otherwise);

}  // namespace autokernel::schedules
