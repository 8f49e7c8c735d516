#include "schedules/passes/word_dots.h"

#include "schedules/passes/dot_products.h"

namespace autokernel::schedules {
namespace {

using Halide::Int;
using Halide::UInt;

constexpr const char* kWordDot = "word_dot";
constexpr const char* kShortProduct = "short_product";
constexpr const char* kPairDots = "add_pair_dots";

Expr parts_of(const Expr& words, Halide::Type part) {
  return reinterpret(part.with_lanes(words.type().lanes() * 32 / part.bits()), words);
}

Expr sums_of(const Expr& terms, int lanes) {
  return ir::VectorReduce::make(ir::VectorReduce::Add, cast(Int(32, terms.type().lanes()), terms),
                                lanes);
}

// vpmaddubsw, which small weights cannot saturate.
Expr pair_dots(const Expr& weights, const Expr& bytes) {
  return ir::VectorReduce::make(ir::VectorReduce::SaturatingAdd,
                                widening_mul(parts_of(weights, UInt(8)), parts_of(bytes, Int(8))),
                                2 * weights.type().lanes());
}

Expr lowered_dot(const Expr& weights, const Expr& bytes, int bits, const Halide::Target& target) {
  const int lanes = weights.type().lanes();
  if (target.arch == Halide::Target::ARM) {
    const Expr centred =
        weights ^ ir::make_const(weights.type(), uint64_t{0x01010101} * dot_offset(bits, target));
    return sums_of(widening_mul(parts_of(centred, Int(8)), parts_of(bytes, Int(8))), lanes);
  }
  const Expr products = widening_mul(parts_of(weights, UInt(8)), parts_of(bytes, Int(8)));
  if (dot_kind_of(target) != DotKind::kPairs) return sums_of(products, lanes);
  if (bits < 8) return sums_of(pair_dots(weights, bytes), lanes);
  const Expr pairs = parts_of(weights, UInt(16)), others = parts_of(bytes, Int(16));
  const auto dot = [&](const Expr& a, const Expr& b) {
    return sums_of(widening_mul(reinterpret(b.type(), a), b), lanes);
  };
  return dot(pairs & 255, others << 8 >> 8) + dot(pairs >> 8, others >> 8);
}

}  // namespace

Expr word_dot(const Expr& weights, const Expr& signed_bytes, int bits) {
  return ir::Call::make(Int(32), kWordDot + std::to_string(bits), {weights, signed_bytes},
                        ir::Call::PureExtern);
}

int dot_offset(int bits, const Halide::Target& target) {
  return target.arch == Halide::Target::ARM && bits == 8 ? 128 : 0;
}

Expr short_product(const Expr& a, const Expr& b) {
  return ir::Call::make(Int(32), kShortProduct, {a, b}, ir::Call::PureExtern);
}

bool sums_in_pairs(const Halide::Target& target) {
  return target.arch == Halide::Target::X86 && dot_kind_of(target) == DotKind::kPairs;
}

Expr add_pair_dots(const Expr& sums, const Expr& weights, const Expr& signed_bytes) {
  return ir::Call::make(Int(32), kPairDots, {weights, signed_bytes, sums}, ir::Call::PureExtern);
}

Expr sum_of_pair(const Expr& sums) { return short_product(sums, 0x00010001); }

void lower_word_dots(const Halide::Pipeline& pipeline, const Halide::Target& target) {
  add_pass(pipeline, [target](const Stmt& statement) {
    return replace_nodes<ir::Call>(statement, [&](const ir::Call* op) -> Expr {
      const bool is_dot = ir::starts_with(op->name, kWordDot);
      if (!is_dot && op->name != kShortProduct && op->name != kPairDots) return op;
      const int lanes = op->type.lanes();
      if (lanes != target.natural_vector_size<int>())
        stop("lower_word_dots", "this is not one vector", op);
      const Expr &a = op->args[0], &b = op->args[1];
      if (is_dot) return lowered_dot(a, b, op->name.back() - '0', target);
      if (op->name == kPairDots)
        return reinterpret(op->type, parts_of(op->args[2], Int(16)) + pair_dots(a, b));
      if (target.arch == Halide::Target::ARM) return a * b;
      return sums_of(widening_mul(parts_of(a, Int(16)), parts_of(b, Int(16))), lanes);
    });
  });
}

}  // namespace autokernel::schedules
