// Float arithmetic that fast-math leaves alone.
#pragma once

#include "Halide.h"

namespace autokernel::schedules {

using Halide::Expr;

// Single IEEE operations. strict_float() would reach into the operands too, and cost them FMAs.
namespace ieee {

using Call = Halide::Internal::Call;

inline Expr operation(Call::IntrinsicOp op, Halide::Type type, const Expr& a, const Expr& b) {
  return Call::make(type, op, {a, b}, Call::PureIntrinsic);
}

inline Expr add(const Expr& a, const Expr& b) {
  return operation(Call::strict_add, a.type(), a, b);
}
inline Expr sub(const Expr& a, const Expr& b) {
  return operation(Call::strict_sub, a.type(), a, b);
}
inline Expr mul(const Expr& a, const Expr& b) {
  return operation(Call::strict_mul, a.type(), a, b);
}
inline Expr div(const Expr& a, const Expr& b) {
  return operation(Call::strict_div, a.type(), a, b);
}
// One rounding where the CPU has FMA. LLVM keeps the order only if no operand is a plain sum or
// product, and if a sum's steps are iterations of a loop that is not unrolled.
inline Expr fused(const Expr& a, const Expr& b, const Expr& addend) { return a * b + addend; }

inline Expr less(const Expr& a, const Expr& b) {
  return operation(Call::strict_lt, Halide::Bool(), a, b);
}
inline Expr less_equal(const Expr& a, const Expr& b) {
  return operation(Call::strict_le, Halide::Bool(), a, b);
}
inline Expr equal(const Expr& a, const Expr& b) {
  return operation(Call::strict_eq, Halide::Bool(), a, b);
}

}  // namespace ieee

constexpr int kInfinityBits = 0x7f800000;
constexpr int kMinusInfinityBits = -0x800000;
constexpr int kNanBits = 0x7fc00000;

inline Expr bits_of(const Expr& x) { return Halide::reinterpret<int32_t>(x); }
inline Expr float_of(const Expr& bits) { return Halide::reinterpret<float>(bits); }
inline Expr magnitude_bits(const Expr& x) { return bits_of(x) & 0x7fffffff; }
inline Expr sign_bit(const Expr& x) { return bits_of(x) ^ magnitude_bits(x); }
inline Expr holds_nan(const Expr& x) { return magnitude_bits(x) > kInfinityBits; }

// 2^23 plus a smaller integer, with no conversion: under that exponent, its bits are the float's.
inline Expr raised(const Expr& integer) {
  return float_of(Halide::cast<uint32_t>(integer) | 0x4b000000);
}

// A select of floats would let LLVM assume that they are finite.
inline Expr choose(const Expr& condition, const Expr& taken, const Expr& otherwise) {
  return float_of(select(condition, bits_of(taken), bits_of(otherwise)));
}

}  // namespace autokernel::schedules
