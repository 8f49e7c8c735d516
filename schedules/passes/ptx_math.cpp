#include "schedules/passes/ptx_math.h"

#include "schedules/passes/inline_ptx.h"

namespace autokernel::schedules {
namespace {

constexpr std::string_view kRoundTo = "ak_round_to_";
constexpr std::string_view kNibblesTo = "ak_nibbles_to_";

// With this exponent, a small integer's bits are its float's.
int exponent_for_integers(bool is_bfloat) { return is_bfloat ? 0x4300 : 0x6400; }

Expr unpacked_pair(const std::string& type, const ir::Call* op) {
  const auto *byte = op->args[0].as<ir::Broadcast>(), *terms = op->args[1].as<ir::Broadcast>();
  if (op->type.lanes() != 2 || byte == nullptr || terms == nullptr)
    stop("round_in_pairs", "two lanes do not share a byte and its terms", op);
  const bool is_bfloat = type == "bf16";
  const std::string arithmetic =
      is_bfloat ? "mov.b32 one, 0x3f803f80; fma.rn.bf16x2 both, both, one, bias; mov.b32 one, "
                  "0x80008000; fma.rn.bf16x2 $r, both, scale, one;"
                : "add.f16x2 both, both, bias; mul.rn.f16x2 $r, both, scale;";
  const Expr word = ptx_function(Halide::UInt(32),
                                 "{ .reg .b32 both, scale, bias, one; .reg .b16 low, high; "
                                 "mul.lo.u32 both, $0, 0x1001; lop3.b32 both, both, 0xf000f, " +
                                     std::to_string(exponent_for_integers(is_bfloat) * 0x10001) +
                                     ", 0xea; mov.b32 {low, high}, $1; mov.b32 scale, {low, low}; "
                                     "mov.b32 bias, {high, high}; " +
                                     arithmetic + " }",
                                 {Halide::cast<uint32_t>(byte->value), terms->value});
  return ir::Reinterpret::make(op->type, word);
}

Expr rounded_pairs(const std::string& type, const Expr& values) {
  const std::string name = ir::unique_name("unrounded");
  const int lanes = values.type().lanes();
  const auto lane = [&](int index) {
    const Expr all = ir::Variable::make(values.type(), name);
    return lanes == 1 ? all : ir::Shuffle::make_extract_element(all, index);
  };
  if (lanes > 1 && lanes % 2 != 0) stop("round_in_pairs", "a vector has an odd lane", values);
  std::vector<Expr> words;
  for (int first = 0; first < lanes; first += 2) {
    words.push_back(ptx_function(Halide::UInt(32), "cvt.rn." + type + "x2.f32 $r, $1, $0;",
                                 {lane(first), lane(first + 1)}));
  }
  const Expr result =
      lanes == 1 ? Halide::cast<uint16_t>(words[0])
                 : ir::Reinterpret::make(Halide::UInt(16, lanes), ir::Shuffle::make_concat(words));
  return ir::Let::make(name, values, result);
}

}  // namespace

Expr quick_exp2(const Expr& x) { return ptx_function(x.type(), "ex2.approx.ftz.f32 $r, $0;", {x}); }

Expr quick_reciprocal(const Expr& x) {
  return ptx_function(x.type(), "rcp.approx.ftz.f32 $r, $0;", {x});
}

Expr kept_whole(const Expr& index) {
  return ptx_function(index.type(), "mov.b32 $r, $0;", {index});
}

Expr larger_number(const Expr& a, const Expr& b) {
  return ptx_function(a.type(), "max.f32 $r, $0, $1;", {a, b});
}

Expr narrowed_in_pairs(const Element& element, const Expr& value) {
  if (element.type.bits() == 32) return value;
  return ir::Call::make(Halide::UInt(16),
                        std::string(kRoundTo) + (element.type.is_bfloat() ? "bf16" : "f16"),
                        {value}, ir::Call::PureExtern);
}

Expr nibbles_in_pairs(const Element& element, const Expr& lane, const Expr& byte,
                      const Expr& terms) {
  return ir::Call::make(Halide::UInt(16),
                        std::string(kNibblesTo) + (element.type.is_bfloat() ? "bf16" : "f16"),
                        {byte, terms, lane}, ir::Call::PureExtern);
}

Expr nibble_bias(const Element& element, const Expr& zero_point) {
  return zero_point | (0x8000 | exponent_for_integers(element.type.is_bfloat()));
}

void round_in_pairs(const Halide::Pipeline& pipeline) {
  add_pass(pipeline, [](const Stmt& statement) {
    return replace_nodes<ir::Call>(statement, [](const ir::Call* op) -> Expr {
      if (op->name.rfind(kNibblesTo, 0) == 0)
        return unpacked_pair(op->name.substr(kNibblesTo.size()), op);
      if (op->name.rfind(kRoundTo, 0) != 0) return op;
      return rounded_pairs(op->name.substr(kRoundTo.size()), op->args[0]);
    });
  });
}

}  // namespace autokernel::schedules
