#include "schedules/passes/ir.h"

#include <sstream>

namespace autokernel::schedules {

void add_pass(Halide::Pipeline pipeline, std::function<Stmt(const Stmt&)> pass) {
  struct Adapter : ir::IRMutator {
    std::function<Stmt(const Stmt&)> run;
    using IRMutator::mutate;
    Stmt mutate(const Stmt& statement) override { return run(statement); }
  };
  auto adapter = std::make_shared<Adapter>();
  adapter->run = std::move(pass);
  pipeline.add_custom_lowering_pass(adapter.get(), [adapter] {});
}

void stop(const std::string& pass, const std::string& problem, const Expr& at) {
  std::ostringstream message;
  message << pass << ": " << problem;
  if (at.defined()) message << ": " << at;
  throw std::runtime_error(message.str());
}

bool is_loop_over(const ir::For* loop, const std::string& variable) {
  return ir::ends_with(loop->name, "." + variable) ||
         ir::ends_with(loop->name, "." + variable + ".rebased");
}

bool is_buffer_of(const std::string& buffer, const std::string& func) {
  return buffer == func || ir::starts_with(buffer, func + ".");
}

Stmt replace_loops(const Stmt& statement, const std::string& pass, const std::string& variable,
                   const std::function<Stmt(const ir::For*)>& replace) {
  bool found = false;
  const Stmt result = replace_nodes<ir::For>(statement, [&](const ir::For* loop) -> Stmt {
    if (!is_loop_over(loop, variable)) return loop;
    found = true;
    return replace(loop);
  });
  if (!found) stop(pass, "there is no loop over " + variable);
  return result;
}

Stmt replace_kernel_with_loop(const Stmt& statement, const std::string& pass,
                              const std::string& variable,
                              const std::function<Stmt(const ir::For*)>& replace) {
  bool found = false;
  const Stmt result = replace_gpu_kernels(statement, [&](const ir::For* kernel) -> Stmt {
    bool has_loop = false;
    for_each_node<ir::For>(kernel->body,
                           [&](const ir::For* loop) { has_loop |= is_loop_over(loop, variable); });
    found |= has_loop;
    return has_loop ? replace(kernel) : kernel;
  });
  if (!found) stop(pass, "no GPU kernel has a loop over " + variable);
  return result;
}

Stmt barrier() {
  return ir::Evaluate::make(ir::Call::make(Halide::Int(32), ir::Call::gpu_thread_barrier,
                                           {ir::CodeGen_GPU_Dev::MemoryFenceType::Shared},
                                           ir::Call::Intrinsic));
}

Stmt with_bounds(const ir::For* loop, Expr min, Expr extent, Stmt body) {
  return ir::For::make(loop->name, std::move(min), std::move(extent), loop->for_type,
                       loop->partition_policy, loop->device_api, std::move(body));
}

Stmt serial_loop(const std::string& name, Expr min, Expr extent, Stmt body) {
  return ir::For::make(name, std::move(min), std::move(extent), ir::ForType::Serial,
                       Halide::Partition::Never, Halide::DeviceAPI::None, std::move(body));
}

Expr usually(const Expr& condition) {
  return ir::Call::make(Halide::Int(32), "llvm.expect.i32", {Halide::cast<int>(condition), 1},
                        ir::Call::PureExtern) != 0;
}

Stmt as_one_vector(const std::string& lane, int lanes, const Stmt& body, Halide::DeviceAPI device) {
  const Stmt loop = ir::For::make(lane, 0, lanes, ir::ForType::Vectorized, Halide::Partition::Never,
                                  device, body);
  const Stmt vector = ir::simplify(ir::vectorize_loops(ir::simplify(loop), {}));
  return ir::find_intrinsics(ir::common_subexpression_elimination(vector));
}

Expr step_of(const Expr& index, const std::string& variable) {
  // The simplifier does not expand products of run-time values, so sums and products are taken
  // apart.
  const auto step = [&](const Expr& part) { return step_of(part, variable); };
  const auto moves = [&](const Expr& part) { return ir::expr_uses_var(part, variable); };
  if (!moves(index)) return 0;
  if (const auto* sum = index.as<ir::Add>()) return ir::simplify(step(sum->a) + step(sum->b));
  if (const auto* sub = index.as<ir::Sub>()) return ir::simplify(step(sub->a) - step(sub->b));
  if (const auto* product = index.as<ir::Mul>()) {
    if (!moves(product->a)) return ir::simplify(product->a * step(product->b));
    if (!moves(product->b)) return ir::simplify(step(product->a) * product->b);
  }
  const Expr next = ir::Variable::make(Halide::Int(32), variable) + 1;
  return ir::simplify(ir::substitute(variable, next, index) - index);
}

Expr address_of(const std::string& buffer, const Expr& bytes) {
  const Expr start = reinterpret(Halide::UInt(64), ir::Variable::make(Halide::Handle(), buffer));
  return reinterpret(Halide::Handle(),
                     start + cast(Halide::UInt(64), cast(Halide::Int(64), bytes)));
}

bool reads_memory(const Expr& value) {
  bool found = false;
  for_each_node<ir::Load>(value, [&](const ir::Load*) { found = true; });
  return found;
}

Stmt ScopedMutator::visit(const ir::LetStmt* op) {
  const Expr value = mutate(op->value);
  lets_.emplace_back(op->name, op->value);
  const Stmt body = mutate(op->body);
  lets_.pop_back();
  return ir::LetStmt::make(op->name, value, body);
}

Expr ScopedMutator::visit(const ir::Let* op) {
  const Expr value = mutate(op->value);
  lets_.emplace_back(op->name, op->value);
  const Expr body = mutate(op->body);
  lets_.pop_back();
  return ir::Let::make(op->name, value, body);
}

Expr ScopedMutator::expanded(Expr value) const {
  for (auto let = lets_.rbegin(); let != lets_.rend(); ++let) {
    if (ir::expr_uses_var(value, let->first))
      value = ir::substitute(let->first, let->second, value);
  }
  return ir::substitute_in_all_lets(value);
}

std::vector<Access> accesses_in(const Stmt& statement) {
  struct Collector : ScopedMutator {
    std::vector<Access> found;
    using ScopedMutator::visit;
    Expr visit(const ir::Load* op) override {
      found.push_back({op->name, expanded(op->index), op->type, false});
      return ScopedMutator::visit(op);
    }
    Stmt visit(const ir::Store* op) override {
      Stmt visited = ScopedMutator::visit(op);
      found.push_back({op->name, expanded(op->index), op->value.type(), true});
      return visited;
    }
  } collector;
  collector.mutate(statement);
  return collector.found;
}

Stmt without_lets(const Stmt& statement) {
  const auto* let = statement.as<ir::LetStmt>();
  if (let == nullptr) return ir::substitute_in_all_lets(statement);
  return ir::graph_substitute(let->name, ir::substitute_in_all_lets(let->value),
                              without_lets(let->body));
}

Stmt without_any_lets(const Stmt& statement) {
  return without_lets(replace_nodes<ir::LetStmt>(
      statement, [](const ir::LetStmt* op) { return without_lets(op); }));
}

Stmt replace_gpu_kernels(const Stmt& statement,
                         const std::function<Stmt(const ir::For*)>& replace) {
  struct Replacer : ir::IRMutator {
    std::function<Stmt(const ir::For*)> replacement;
    using IRMutator::visit;
    Stmt visit(const ir::For* loop) override {
      return loop->for_type == ir::ForType::GPUBlock ? replacement(loop) : IRMutator::visit(loop);
    }
  } replacer;
  replacer.replacement = replace;
  return replacer.mutate(statement);
}

Stmt with_registers(const std::string& name, Halide::Type type, const Stmt& body) {
  return ir::Allocate::make(name, type.element_of(), Halide::MemoryType::Register, {type.lanes()},
                            ir::const_true(), ir::Block::make(body, ir::Free::make(name)));
}

Expr load_registers(const std::string& name, Halide::Type type, int first) {
  const int lanes = type.lanes();
  return ir::Load::make(type, name, lanes == 1 ? Expr(first) : ir::Ramp::make(first, 1, lanes), {},
                        {}, ir::const_true(lanes), {});
}

Stmt store_registers(const std::string& name, const Expr& value, int first) {
  const Expr place = load_registers(name, value.type(), first);
  return ir::Store::make(name, value, place.as<ir::Load>()->index, {},
                         place.as<ir::Load>()->predicate, {});
}

Stmt shift_accesses(const Stmt& statement, const std::string& buffer, const Expr& offset) {
  const auto reindex = [&](const Expr& index) {
    const auto* ramp = index.as<ir::Ramp>();
    return ramp != nullptr ? ir::Ramp::make(ramp->base + offset, ramp->stride, ramp->lanes)
                           : index + offset;
  };
  const Stmt loads_done = replace_nodes<ir::Load>(statement, [&](const ir::Load* op) -> Expr {
    if (op->name != buffer) return op;
    return ir::Load::make(op->type, op->name, reindex(op->index), op->image, op->param,
                          op->predicate, op->alignment);
  });
  return replace_nodes<ir::Store>(loads_done, [&](const ir::Store* op) -> Stmt {
    if (op->name != buffer) return op;
    return ir::Store::make(op->name, op->value, reindex(op->index), op->param, op->predicate,
                           op->alignment);
  });
}

}  // namespace autokernel::schedules
