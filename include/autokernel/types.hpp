// Element types.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <tuple>
#include <vector>

#include "autokernel/error.hpp"
#include "autokernel/tensor.h"

namespace autokernel {

// IEEE binary16, as storage.
struct Half {
  uint16_t bits = 0;

  static constexpr double kLargest = 65504;
  static constexpr int kDigits = 11;

  // Rounds to the nearest value, ties to even.
  static Half from(double value) {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    const double magnitude = std::fabs(value);
    int rest = 0x7c00;
    if (std::isnan(value)) {
      rest = 0x7e00;
    } else if (magnitude < 65520) {
      const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
      const double steps = std::nearbyint(std::ldexp(magnitude, 10 - exponent));
      rest = ((exponent + 14) << 10) + static_cast<int>(steps);
    }
    return {static_cast<uint16_t>(sign | rest)};
  }

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double magnitude =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
};

// bfloat16, the upper half of a float, as storage.
struct BFloat16 {
  uint16_t bits = 0;

  static constexpr double kLargest = 0x1.fep127;
  static constexpr int kDigits = 8;

  // Rounds to the nearest value, ties to even.
  static BFloat16 from(double value) {
    if (std::isnan(value)) return {0x7fc0};
    const int exponent = std::clamp(std::ilogb(value), -126, 128);
    const double rounded =
        std::ldexp(std::nearbyint(std::ldexp(value, 7 - exponent)), exponent - 7);
    const auto single =
        static_cast<float>(std::fabs(rounded) < 0x1p128 ? rounded : value * HUGE_VAL);
    uint32_t word = 0;
    std::memcpy(&word, &single, sizeof word);
    return {static_cast<uint16_t>(word >> 16)};
  }

  explicit operator double() const {
    const uint32_t word = uint32_t{bits} << 16;
    float single = 0;
    std::memcpy(&single, &word, sizeof single);
    return single;
  }
};

// The value of type T that is nearest to `value`, which an integer type must be able to hold.
template <class T>
T element_from(double value) {
  if constexpr (std::is_class_v<T>) {
    return T::from(value);
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
DLDataType dtype_of() {
  if constexpr (std::is_same_v<T, BFloat16>) return AK_BF16;
  if constexpr (std::is_same_v<T, bool>) return AK_BOOL;
  constexpr bool is_float =
      std::is_floating_point_v<T> || std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;
  static_assert(is_float || std::is_integral_v<T>, "not an element type");
  constexpr DLDataTypeCode integer_code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  return ak_dtype(is_float ? kDLFloat : integer_code, 8 * sizeof(T));
}

inline bool is_real(DLDataType type) { return type.code == kDLFloat || type.code == kDLBfloat; }

inline bool same_type(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

// "f32", "u8" and so on.
inline std::string type_name(DLDataType type) {
  constexpr std::array<const char*, 7> prefixes{"i", "u", "f", "handle", "bf", "complex", "bool"};
  const std::string name =
      concat(type.code < prefixes.size() ? prefixes[type.code] : "unknown", type.bits);
  return type.lanes == 1 ? name : concat(name, "x", type.lanes);
}

// Every type that has elements we can read. Other lists of types come from this one.
using ElementTypes = std::tuple<float, Half, BFloat16, double, bool, uint8_t, uint16_t, uint32_t,
                                uint64_t, int8_t, int16_t, int32_t, int64_t>;

inline std::vector<DLDataType> element_types() {
  return std::apply([](auto... zero) { return std::vector{dtype_of<decltype(zero)>()...}; },
                    ElementTypes());
}

// Undoes type_name().
inline DLDataType type_named(std::string_view name) {
  for (const DLDataType type : element_types()) {
    if (type_name(type) == name) return type;
  }
  reject("\"", name, "\" is not a type; expected one of ",
         joined(element_types(), ", ", type_name));
}

// Calls `visit` with a zero of the C++ type for `type`. A bool may hold any byte, so it is one.
template <size_t First = 0, class Visit>
auto with_element_type(DLDataType type, Visit&& visit) -> decltype(visit(float{})) {
  if constexpr (First == std::tuple_size_v<ElementTypes>) {
    fail(AK_UNSUPPORTED, "elements of type ", type_name(type), " cannot be read or written");
  } else {
    using T = std::tuple_element_t<First, ElementTypes>;
    if (!same_type(type, dtype_of<T>())) return with_element_type<First + 1>(type, visit);
    return visit(std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>{});
  }
}

struct TypeLimits {
  double largest;
  int digits;  // Binary ones.
};

inline TypeLimits limits_of(DLDataType type) {
  return with_element_type(type, [](auto zero) -> TypeLimits {
    using T = decltype(zero);
    if constexpr (std::is_class_v<T>) {
      return {T::kLargest, T::kDigits};
    } else {
      return {static_cast<double>(std::numeric_limits<T>::max()), std::numeric_limits<T>::digits};
    }
  });
}

}  // namespace autokernel
