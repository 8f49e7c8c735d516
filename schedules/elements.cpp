#include "schedules/elements.h"

namespace autokernel::schedules {
namespace {

using Halide::Expr;
using Halide::Float;
using Halide::Target;
using Halide::UInt;

// OpenCL's half type needs an extension that PoCL lacks.
bool converts_halves(const Target& target) {
  if (target.has_gpu_feature()) return !target.has_feature(Target::OpenCL);
  return target.features_any_of({Target::F16C, Target::ARMFp16});
}

// Its conversions in memory need none. Stock Halide's source would lack the functions that wrap
// them.
bool has_half_helpers(const Target& target) {
  return target.has_feature(Target::OpenCL) && target.has_feature(Target::NoRuntime);
}

Expr helper(Halide::Type type, const char* name, const Expr& value) {
  return Halide::Internal::Call::make(type, name, {value}, Halide::Internal::Call::PureExtern);
}

}  // namespace

Element Element::named(const std::string& types, size_t which) {
  const std::vector<std::string> names = Halide::Internal::split_string(types, "_");
  const std::string& name = names[std::min(which, names.size() - 1)];
  for (const int bits : {8, 16, 32}) {
    const std::string width = std::to_string(bits);
    if (name == "i" + width) return {Halide::Int(bits)};
    if (name == "u" + width) return {UInt(bits)};
    if (name == "f" + width && bits > 8) return {Float(bits)};
  }
  if (name != "bf16") throw std::runtime_error("\"" + types + "\" names an unknown type");
  return {Halide::BFloat(16)};
}

Expr Element::widened(const Expr& stored, const Target& target) const {
  if (type.is_bfloat()) return reinterpret(Float(32), cast(UInt(32), stored) << 16);
  if (type != Float(16)) return stored;
  if (converts_halves(target)) return cast(Float(32), reinterpret(Float(16), stored));
  if (has_half_helpers(target)) return helper(Float(32), "ak_from_half", stored);
  const Expr bits = cast(UInt(32), stored);
  const Expr shifted = (bits & 0x7fff) << 13;
  // Subnormals are rebuilt by a subtraction of normal numbers, so flushing cannot lose them.
  const Expr subnormal = strict_float(reinterpret(Float(32), shifted + (113 << 23)) - 0x1p-14F);
  const Expr magnitude =
      select(shifted < (1 << 23), reinterpret(UInt(32), subnormal),
             shifted + select(shifted >= (31 << 23), Expr(224U << 23), Expr(112U << 23)));
  return reinterpret(Float(32), magnitude | ((bits & 0x8000) << 16));
}

Expr Element::narrowed(const Expr& value, const Target& target) const {
  if (type.is_bfloat()) {
    const Expr bits = reinterpret(UInt(32), value);
    const Expr rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    return cast(UInt(16), select((bits & 0x7fffffff) > 0x7f800000, Expr(0x7fc0U), rounded));
  }
  if (type != Float(16)) return value;
  if (converts_halves(target)) return reinterpret(UInt(16), cast(Float(16), value));
  if (has_half_helpers(target)) return helper(UInt(16), "ak_to_half", value);
  // Halide's own emulation turns NaN into infinity.
  const Expr bits = reinterpret(UInt(32), value);
  const Expr magnitude = bits & 0x7fffffff;
  // Adding 0.5 leaves a subnormal's digits, rounded, in the low bits.
  const Expr half_up = Halide::Internal::Call::make(Float(32), Halide::Internal::Call::strict_add,
                                                    {reinterpret(Float(32), magnitude), 0.5F},
                                                    Halide::Internal::Call::PureIntrinsic);
  const Expr subnormal = reinterpret(UInt(32), half_up) - (126 << 23);
  const Expr normal = (magnitude - (112 << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  const Expr rounded = select(magnitude > 0x7f800000, Expr(0x7e00U), magnitude < (113 << 23),
                              subnormal, min(normal, 0x7c00));
  return cast(UInt(16), rounded | ((bits >> 16) & 0x8000));
}

std::vector<Halide::Var> coordinates(int rank) {
  std::vector<Halide::Var> variables;
  variables.reserve(rank);
  for (int axis = 0; axis < rank; ++axis) variables.emplace_back("d" + std::to_string(axis));
  return variables;
}

Expr branch(const Expr& condition, const Expr& taken, const Expr& otherwise) {
  using Halide::Internal::Call;
  return Call::make(taken.type(), Call::if_then_else, {condition, taken, otherwise},
                    Call::PureIntrinsic);
}

}  // namespace autokernel::schedules
