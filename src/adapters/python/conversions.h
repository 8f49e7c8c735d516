// What Python and C++ pass each other.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "autokernel/autokernel.hpp"

namespace nb = nanobind;

namespace autokernel::python {

using Type = std::pair<uint8_t, uint8_t>;  // DLPack's code, and bits.
using Place = std::pair<int, int>;         // DLPack's device type, and an index.
using Value = std::variant<int64_t, double, std::string>;
using Attributes = std::map<std::string, Value>;

inline DLDataType dtype_from(Type type) { return {type.first, type.second, 1}; }

// A tensor, and the array that keeps its memory alive.
struct Array {
  Tensor tensor;
  nb::ndarray<nb::ro> owner{};
};

// The result points into `attributes`.
inline Arguments arguments_from(const std::vector<const Array*>& inputs,
                                const Attributes& attributes) {
  Arguments arguments;
  for (const Array* input : inputs) {
    arguments.inputs.push_back(input != nullptr ? std::optional(input->tensor) : std::nullopt);
  }
  for (const auto& [name, value] : attributes) {
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      arguments.attributes.push_back(int_attribute(name.c_str(), *integer));
    } else if (const auto* real = std::get_if<double>(&value)) {
      arguments.attributes.push_back(float_attribute(name.c_str(), *real));
    } else {
      arguments.attributes.push_back(
          string_attribute(name.c_str(), std::get<std::string>(value).c_str()));
    }
  }
  return arguments;
}

inline std::vector<std::pair<Type, Shape>> outlines_of(const std::vector<Tensor>& tensors) {
  std::vector<std::pair<Type, Shape>> all;
  all.reserve(tensors.size());
  for (const Tensor& each : tensors)
    all.emplace_back(Type(each.dtype.code, each.dtype.bits), shape_of(each));
  return all;
}

// An op's definition, as a class of Python's.
struct OpHandle {
  const ak_op* op;
};

}  // namespace autokernel::python
