// For a generator that computes in f32, on floats that are all stored in one type.
#pragma once

#include "schedules/elements.h"

namespace autokernel::generators {

struct StoredFloats {
  StoredFloats(const std::string& types, const Halide::Target& of)
      : element(schedules::Element::named(types)), target(of) {}

  Halide::Expr read(const Halide::Expr& stored) const { return element.widened(stored, target); }
  Halide::Expr written(const Halide::Expr& value) const { return element.narrowed(value, target); }

  schedules::Element element;
  Halide::Target target;
};

}  // namespace autokernel::generators
