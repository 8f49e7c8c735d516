#include "schedules/passes/byte_permutes.h"

namespace autokernel::schedules {
namespace {

using Halide::Int;
using Halide::UInt;

// Below this, loading the table into registers costs more than it saves.
constexpr int kShortestRow = 64;

// Undefined unless the loop is `output[...] = table[... input[...] ...]`, in bytes.
Stmt permuted(const ir::For* loop, const std::string& function) {
  const Stmt body = without_lets(loop->body);
  const auto* store = body.as<ir::Store>();
  const auto* entry = store != nullptr ? store->value.as<ir::Load>() : nullptr;
  if (entry == nullptr || entry->type != UInt(8)) return {};

  const std::string key = "table_key";
  std::vector<Expr> keys;
  const Expr table_index = replace_nodes<ir::Cast>(entry->index, [&](const ir::Cast* op) -> Expr {
    if (op->type != Int(32) || op->value.type() != UInt(8) || op->value.as<ir::Load>() == nullptr) {
      return op;
    }
    keys.push_back(op->value);
    return ir::Variable::make(Int(32), key);
  });
  if (keys.size() != 1) return {};
  const auto* input = keys[0].as<ir::Load>();
  const Expr dense = step_of(store->index, loop->name) == 1 &&
                     step_of(input->index, loop->name) == 1 &&
                     step_of(table_index, loop->name) == 0 && step_of(table_index, key) == 1;
  if (ir::expr_uses_var(dense, loop->name) || ir::expr_uses_var(dense, key)) return {};

  const auto first = [&](const Expr& index) {
    return ir::simplify(ir::substitute({{loop->name, loop->min}, {key, 0}}, index));
  };
  const Expr call = ir::Call::make(
      Int(32), function,
      {address_of(store->name, first(store->index)), address_of(input->name, first(input->index)),
       address_of(entry->name, first(table_index)), loop->extent},
      ir::Call::Extern);
  return ir::IfThenElse::make(ir::simplify(dense && loop->extent >= kShortestRow),
                              ir::Evaluate::make(call), loop);
}

}  // namespace

void use_byte_permutes(const Halide::Pipeline& pipeline, const std::string& variable,
                       const Halide::Target& target) {
  if (!target.has_feature(Halide::Target::AVX2)) return;
  const std::string function = target.has_feature(Halide::Target::AVX512_Cannonlake)
                                   ? "ak1_permute_bytes_vbmi"
                                   : "ak1_permute_bytes_avx2";
  // Halide's own runtime has no such function, and a kernel for it keeps the gather.
  if (!target.has_feature(Halide::Target::NoRuntime)) return;
  add_pass(pipeline, [variable, function](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_nodes<ir::For>(statement, [&](const ir::For* loop) -> Stmt {
      const Stmt replacement = is_loop_over(loop, variable) ? permuted(loop, function) : Stmt();
      found |= replacement.defined();
      return replacement.defined() ? replacement : loop;
    });
    if (!found) stop("use_byte_permutes", "no loop over " + variable + " looks up bytes");
    return result;
  });
}

}  // namespace autokernel::schedules
