#include "schedules/passes/ptx_math.h"

#include "schedules/passes/inline_ptx.h"

namespace autokernel::schedules {
namespace {

constexpr std::string_view kRoundTo = "ak_round_to_";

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

void round_in_pairs(const Halide::Pipeline& pipeline) {
  add_pass(pipeline, [](const Stmt& statement) {
    return replace_nodes<ir::Call>(statement, [](const ir::Call* op) -> Expr {
      if (op->name.rfind(kRoundTo, 0) != 0) return op;
      return rounded_pairs(op->name.substr(kRoundTo.size()), op->args[0]);
    });
  });
}

}  // namespace autokernel::schedules
