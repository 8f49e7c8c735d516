#include "schedules/passes/gpu_fixes.h"

#include "schedules/passes/reciprocals.h"

namespace autokernel::schedules {
namespace {

using Halide::Int;
using Halide::Type;

// The index in words of a dense access that starts on one; otherwise undefined.
template <class Op>
Expr word_index(const Op* op, Type type) {
  const auto* ramp = op->index.template as<ir::Ramp>();
  const int lanes = type.lanes();
  const int words = type.bytes() * lanes / 4;
  if (ramp == nullptr || !ir::is_const_one(ramp->stride) || !ir::is_const_one(op->predicate) ||
      type.bytes() >= 4 || type.bytes() * lanes % 4 != 0 ||
      (words != 1 && words != 2 && words != 4) || op->alignment.modulus % lanes != 0 ||
      op->alignment.remainder % lanes != 0 || !op->param.defined() ||
      op->param.host_alignment() % (4 * words) != 0) {
    return {};
  }
  const Expr first = ir::simplify(ramp->base / lanes) * words;
  return words == 1 ? first : ir::Ramp::make(first, 1, words);
}

// Halide's OpenCL back end fails on strict vector comparisons. No simplification follows this pass,
// so plain ones mean the same.
Stmt plain_comparisons(const Stmt& statement) {
  return replace_nodes<ir::Call>(statement, [](const ir::Call* op) {
    return op->is_strict_float_intrinsic() && op->type.is_bool() ? ir::unstrictify_float(op)
                                                                 : Expr(op);
  });
}

// OpenCL C has no overloading, so each width of a half conversion is a function of its own.
Stmt half_helpers_by_width(const Stmt& statement) {
  return replace_nodes<ir::Call>(statement, [](const ir::Call* op) -> Expr {
    if (op->name != "ak_from_half" && op->name != "ak_to_half") return op;
    const std::string width = op->type.is_vector() ? std::to_string(op->type.lanes()) : "";
    return ir::Call::make(op->type, op->name + width, op->args, op->call_type);
  });
}

// (min(a, b) + c) / d as a minimum of quotients, in which form a guarded tile's index is plain.
Expr with_minima_divided(const Expr& value) {
  return replace_nodes<ir::Div>(value, [](const ir::Div* op) -> Expr {
    const auto* sum = op->a.as<ir::Add>();
    const auto* least = sum != nullptr ? sum->a.as<ir::Min>() : nullptr;
    if (least == nullptr || !ir::is_positive_const(op->b)) return op;
    return min(ir::simplify((least->a + sum->b) / op->b), (least->b + sum->b) / op->b);
  });
}

// OpenCL and Metal ignore a kernel's assertions, and yet Halide's simplifier has relied on them:
// one that can fail means wrong code. So each must be proved here.
class CheckProver : public ScopedMutator {
  using ScopedMutator::visit;
  Stmt visit(const ir::AssertStmt* op) override {
    const Expr condition = expanded(op->condition);
    if (!ir::can_prove(condition) && !ir::can_prove(with_minima_divided(condition)))
      stop("a GPU kernel", "cannot prove its check", ir::simplify(condition));
    return ir::Evaluate::make(0);
  }
};

// A pass that changes nothing, and marks the pipeline.
class FixesAdded : public ir::IRMutator {};

}  // namespace

Stmt fence_barriers(const Stmt& statement) {
  return replace_nodes<ir::Call>(statement, [](const ir::Call* op) -> Expr {
    if (!op->is_intrinsic(ir::Call::gpu_thread_barrier)) return op;
    const int fence = static_cast<int>(ir::as_const_int(op->args[0]).value_or(0)) |
                      ir::CodeGen_GPU_Dev::MemoryFenceType::Shared;
    return ir::Call::make(op->type, op->name, {fence}, op->call_type);
  });
}

Stmt without_proven_checks(const ir::For* kernel) { return CheckProver().mutate(Stmt(kernel)); }

Stmt access_as_words(const Stmt& statement) {
  const Stmt loads_done = replace_nodes<ir::Load>(statement, [](const ir::Load* op) -> Expr {
    const Expr index = word_index(op, op->type);
    if (!index.defined()) return op;
    const int words = index.type().lanes();
    return ir::Reinterpret::make(
        op->type, ir::Load::make(Halide::UInt(32, words), op->name, index, op->image, op->param,
                                 ir::const_true(words), {words, 0}));
  });
  return replace_nodes<ir::Store>(loads_done, [](const ir::Store* op) -> Stmt {
    const Expr index = word_index(op, op->value.type());
    if (!index.defined()) return op;
    const int words = index.type().lanes();
    return ir::Store::make(op->name, ir::Reinterpret::make(Halide::UInt(32, words), op->value),
                           index, op->param, ir::const_true(words), {words, 0});
  });
}

Stmt split_large_grids(const Stmt& statement, int largest) {
  return replace_gpu_kernels(statement, [largest](const ir::For* kernel) {
    std::vector<std::pair<std::string, Expr>> launches;
    Stmt result = replace_nodes<ir::For>(Stmt(kernel), [&](const ir::For* loop) -> Stmt {
      if (loop->for_type != ir::ForType::GPUBlock ||
          ir::ends_with(loop->name, ir::gpu_block_name(0)) ||
          ir::can_prove(loop->extent <= largest)) {
        return loop;
      }
      const std::string name = ir::unique_name("launch");
      launches.emplace_back(name, (loop->extent - 1) / largest + 1);
      const Expr first = ir::Variable::make(Int(32), name) * largest;
      const Expr block = ir::Variable::make(Int(32), loop->name) + first;
      return with_bounds(loop, 0, min(loop->extent - first, largest),
                         ir::substitute(loop->name, block, loop->body));
    });
    for (const auto& [name, count] : launches) {
      result = ir::For::make(name, 0, count, ir::ForType::Serial, Halide::Partition::Never,
                             Halide::DeviceAPI::None, result);
    }
    return result;
  });
}

void add_gpu_fixes(const Halide::Pipeline& pipeline, const Halide::Target& target) {
  for (const auto& added : Halide::Pipeline(pipeline).custom_lowering_passes()) {
    if (dynamic_cast<const FixesAdded*>(added.pass) != nullptr) return;
  }
  Halide::Pipeline(pipeline).add_custom_lowering_pass(new FixesAdded);
  add_pass(pipeline, fence_barriers);
  add_pass(pipeline, plain_comparisons);
  add_pass(pipeline, half_helpers_by_width);
  add_pass(pipeline,
           [](const Stmt& whole) { return replace_gpu_kernels(whole, without_proven_checks); });
  if (!target.has_feature(Halide::Target::CUDA)) return;
  add_pass(pipeline, [](const Stmt& whole) {
    return divide_by_reciprocals(split_large_grids(access_as_words(whole)));
  });
}

}  // namespace autokernel::schedules
