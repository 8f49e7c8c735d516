#include "schedules/default/nest.h"

#include "schedules/default/accesses.h"

namespace autokernel::schedules::nests {
namespace {

using Halide::Int;
using Halide::MemoryType;

class Sinker {
 public:
  Sinker(const std::string& variable, int most, const std::function<Stmt(const Stmt&)>& around)
      : variable_(variable), most_(most), around_(around) {}

  Stmt sink(const Stmt& statement) {
    if (const auto* op = statement.as<ir::Allocate>()) {
      if (op->constant_allocation_size() > 0) return widened(op);
    }
    if (loops_in(statement).empty()) return around_(statement);
    if (const auto* block = statement.as<ir::Block>())
      return ir::Block::make(sink(block->first), sink(block->rest));
    const auto* loop = statement.as<ir::For>();
    if (loop != nullptr && is_alike(loop->min) && is_alike(loop->extent))
      return with_bounds(loop, loop->min, loop->extent, sink(loop->body));
    const auto* let = statement.as<ir::LetStmt>();
    if (let != nullptr && is_alike(let->value))
      return ir::LetStmt::make(let->name, let->value, sink(let->body));
    // One that reads only inputs has the same value wherever it stands.
    if (let != nullptr && !reads_any(let->value, written)) {
      const auto with_let = [&](const Stmt& part) {
        return around_(ir::LetStmt::make(let->name, let->value, part));
      };
      const std::function<Stmt(const Stmt&)> inner_around = with_let;
      Sinker inner(variable_, most_, inner_around);
      inner.written = written;
      inner.varying_ = varying_;
      inner.varying_.push_back(let->name);
      return inner.sink(let->body);
    }
    const auto* branch = statement.as<ir::IfThenElse>();
    if (branch != nullptr && is_alike(branch->condition)) {
      return when(branch->condition, sink(branch->then_case),
                  branch->else_case.defined() ? sink(branch->else_case) : Stmt());
    }
    return around_(statement);
  }

  std::set<std::string> written;

 private:
  bool is_alike(const Expr& value) const {
    return !ir::expr_uses_var(value, variable_) && !reads_any(value, written) &&
           std::none_of(varying_.begin(), varying_.end(),
                        [&](const std::string& name) { return ir::expr_uses_var(value, name); });
  }

  Stmt widened(const ir::Allocate* op) {
    constexpr int kMostInRegisters = 64;
    const std::string name = fresh(op->name + ".wide");
    written.insert(name);
    const Stmt body = reindexed(op->body, op->name, name, [&](const Expr& index) {
      return index * most_ + variable_of(variable_);
    });
    return with_buffer(name, op->type, op->constant_allocation_size() * most_, sink(body),
                       most_ <= kMostInRegisters ? op->memory_type : MemoryType::Auto);
  }

  const std::string& variable_;
  int most_;
  const std::function<Stmt(const Stmt&)>& around_;
  std::vector<std::string> varying_;
};

}  // namespace

std::string fresh(const std::string& stem) {
  static std::atomic<int> count = 0;
  return stem + "_n" + std::to_string(count++);
}

Stmt Nest::statement() const {
  Stmt result = body;
  for (const Loop& loop : loops) {
    // A buffer that each iteration fills anew is asked for once.
    const auto* buffer = result.as<ir::Allocate>();
    const bool moves_out =
        buffer != nullptr && buffer->constant_allocation_size() == 0 &&
        std::none_of(buffer->extents.begin(), buffer->extents.end(),
                     [&](const Expr& extent) { return ir::expr_uses_var(extent, loop.name); });
    if (!moves_out) {
      result = serial_loop(loop.name, 0, loop.extent, result);
      continue;
    }
    result = ir::Allocate::make(buffer->name, buffer->type, buffer->memory_type, buffer->extents,
                                ir::const_true(), Nest{{loop}, buffer->body}.statement(), {}, {},
                                buffer->padding);
  }
  return result;
}

Nest Nest::without(size_t loop) const {
  Nest rest = *this;
  rest.loops.erase(rest.loops.begin() + static_cast<std::ptrdiff_t>(loop));
  return rest;
}

Expr Nest::points() const {
  Expr count = 1.0F;
  for (const Loop& loop : loops) count *= Halide::cast<float>(loop.extent);
  return count;
}

Nest Nest::part(size_t loop, const Expr& first, const Expr& count) const {
  Nest some = *this;
  some.loops[loop].extent = count;
  some.body = ir::substitute(loops[loop].name, first + loops[loop].variable(), body);
  return some;
}

Nest nest_at(const ir::For* outermost, const Plan& plan) {
  const Role& role = plan.role_of(outermost->name);
  Nest nest{{{outermost->name, outermost->extent}}, outermost->body};
  std::vector<std::string> bound{outermost->name};
  std::vector<Stmt> between;  // Lets and conditions, which move into the body.
  const std::set<std::string> written = buffers_written(outermost);
  size_t passed = 0;
  for (Stmt next = outermost->body;;) {
    const auto* let = next.as<ir::LetStmt>();
    const auto* branch = next.as<ir::IfThenElse>();
    const auto* loop = next.as<ir::For>();
    if (let != nullptr && !reads_any(let->value, written)) {
      bound.push_back(let->name);
      between.push_back(std::exchange(next, let->body));
    } else if (branch != nullptr && !branch->else_case.defined() &&
               !reads_any(branch->condition, written)) {
      between.push_back(std::exchange(next, branch->then_case));
    } else if (loop != nullptr && plan.role_of(loop->name).stage == role.stage &&
               plan.role_of(loop->name).kind == role.kind &&
               std::none_of(bound.begin(), bound.end(), [&](const std::string& name) {
                 return ir::expr_uses_var(loop->extent, name);
               })) {
      bound.push_back(loop->name);
      nest.loops.insert(nest.loops.begin(), {loop->name, loop->extent});
      next = nest.body = loop->body;
      passed = between.size();
    } else {
      break;
    }
  }
  while (passed-- > 0) {
    const auto* let = between[passed].as<ir::LetStmt>();
    nest.body = let != nullptr ? ir::LetStmt::make(let->name, let->value, nest.body)
                               : when(between[passed].as<ir::IfThenElse>()->condition, nest.body);
  }
  return nest;
}

std::vector<const ir::For*> loops_in(const Stmt& statement) {
  std::vector<const ir::For*> loops;
  for_each_node<ir::For>(statement, [&](const ir::For* loop) { loops.push_back(loop); });
  return loops;
}

Stmt replace_outermost_loops(const Stmt& statement,
                             const std::function<Stmt(const ir::For*)>& replace) {
  struct Replacer : ir::IRMutator {
    std::function<Stmt(const ir::For*)> replacement;
    using IRMutator::visit;
    Stmt visit(const ir::For* loop) override { return replacement(loop); }
  } replacer;
  replacer.replacement = replace;
  return replacer.mutate(statement);
}

Expr work_of(const Stmt& statement, const Nest& nest) {
  constexpr int kUnknownExtent = 64;
  struct Counter : ir::IRVisitor {
    Expr work = 0.0F, times = 1.0F;
    ir::Scope<> inner;
    using IRVisitor::visit;
    void visit(const ir::Store* /*op*/) override { work += times; }
    void visit(const ir::LetStmt* op) override {
      const ir::ScopedBinding<> bound(inner, op->name);
      op->body.accept(this);
    }
    void visit(const ir::For* op) override {
      const Expr extent = ir::expr_uses_vars(op->extent, inner) ? kUnknownExtent : op->extent;
      const ir::ScopedValue<Expr> within(times, times * Halide::cast<float>(extent));
      const ir::ScopedBinding<> bound(inner, op->name);
      op->body.accept(this);
    }
  } counter;
  for (const Loop& loop : nest.loops) counter.inner.push(loop.name);
  statement.accept(&counter);
  return max(ir::simplify(counter.work), 1.0F);
}

Stmt sunk(const Stmt& body, const std::string& variable, int most,
          const std::function<Stmt(const Stmt&)>& around) {
  Sinker sinker(variable, most, around);
  sinker.written = buffers_written(body);
  return sinker.sink(body);
}

Stmt jammed(const Stmt& body, const std::string& variable, int count,
            const std::function<Expr(const Expr&)>& value) {
  const std::string copy = fresh("copy");
  const Stmt one = ir::substitute(variable, value(variable_of(copy)), body);
  return ir::simplify(sunk(one, copy, count, [&](const Stmt& part) {
    std::vector<Stmt> copies(count);
    for (int i = 0; i < count; ++i) copies[i] = ir::substitute(copy, i, part);
    return in_order(copies);
  }));
}

Nest with_channels_unrolled(Nest nest) {
  constexpr int kMostChannels = 4;
  int copies = 1;
  for (size_t i = 0; i < nest.loops.size() && nest.loops.size() > 1;) {
    const int64_t count = ir::as_const_int(nest.loops[i].extent).value_or(INT32_MAX);
    if (count < 1 || copies * count > kMostChannels) {
      ++i;
      continue;
    }
    copies *= static_cast<int>(count);
    nest.body = jammed(nest.body, nest.loops[i].name, static_cast<int>(count),
                       [](const Expr& channel) { return channel; });
    nest = nest.without(i);
  }
  return nest;
}

Stmt with_reciprocals(const Stmt& body, const std::string& variable, Lets& lets) {
  const std::set<std::string> written = buffers_written(body);
  // A product may differ in its last bit, which must not decide an integer or a comparison.
  bool is_exact = false;
  const auto compares = [&](const auto* op) { is_exact |= op->a.type().is_float(); };
  for_each_node<ir::IfThenElse>(body, [&](const auto*) { is_exact = true; });
  for_each_node<ir::LT>(body, compares);
  for_each_node<ir::LE>(body, compares);
  for_each_node<ir::EQ>(body, compares);
  for_each_node<ir::NE>(body, compares);
  for_each_node<ir::Cast>(body, [&](const ir::Cast* op) {
    is_exact |= op->value.type().is_float() && !op->type.is_float();
  });
  for_each_node<ir::Call>(body, [&](const ir::Call* op) {
    for (const char* rounding : {"floor", "ceil", "round", "trunc", "saturating_cast"})
      is_exact |= ir::starts_with(op->name, rounding);
  });
  const std::vector<const ir::For*> inner = loops_in(body);
  return replace_nodes<ir::Div>(body, [&](const ir::Div* op) -> Expr {
    const auto moves = [&](const ir::For* loop) { return ir::expr_uses_var(op->b, loop->name); };
    if (is_exact || !op->type.is_float() || ir::expr_uses_var(op->b, variable) ||
        reads_any(op->b, written) || uses_lets_of(op->b, body) ||
        std::any_of(inner.begin(), inner.end(), moves)) {
      return op;
    }
    return op->a * lets("reciprocal", 1 / op->b);
  });
}

Expr Lets::operator()(const std::string& name, const Expr& value) {
  Expr simple = ir::simplify(value);
  if (ir::is_const(simple) || simple.as<ir::Variable>() != nullptr) return simple;
  lets_.emplace_back(fresh(name), simple);
  return ir::Variable::make(simple.type(), lets_.back().first);
}

Stmt Lets::around(Stmt statement) const {
  for (auto let = lets_.rbegin(); let != lets_.rend(); ++let)
    statement = ir::LetStmt::make(let->first, let->second, statement);
  return statement;
}

Expr quotient(const Expr& count, const Expr& size) {
  if (ir::is_const(size)) return count / size;
  return cast(Int(32), Halide::cast<uint32_t>(count) / max(Halide::cast<uint32_t>(size), 1));
}

// Adding size - 1 first could overflow.
Expr parts_for(const Expr& count, const Expr& size) {
  if (ir::is_const(size)) return (count - 1) / size + 1;
  return select(count > 0, quotient(count - 1, size) + 1, 0);
}

Stmt in_order(const std::vector<Stmt>& statements) {
  std::vector<Stmt> defined;
  std::copy_if(statements.begin(), statements.end(), std::back_inserter(defined),
               [](const Stmt& each) { return each.defined(); });
  return defined.empty() ? ir::Evaluate::make(0) : ir::Block::make(defined);
}

Stmt when(const Expr& condition, const Stmt& taken, const Stmt& otherwise) {
  return ir::IfThenElse::make(condition, taken, otherwise);
}

Expr element(const std::string& buffer, Halide::Type type, const Expr& index) {
  const int lanes = index.type().lanes();
  return ir::Load::make(type.with_lanes(lanes), buffer, index, {}, {}, ir::const_true(lanes), {});
}

Stmt set_element(const std::string& buffer, const Expr& index, const Expr& value) {
  return ir::Store::make(buffer, value, index, {}, ir::const_true(index.type().lanes()), {});
}

Stmt with_buffer(const std::string& name, Halide::Type type, const Expr& size, const Stmt& body,
                 MemoryType memory) {
  return ir::Allocate::make(name, type, memory, {size}, ir::const_true(), body);
}

}  // namespace autokernel::schedules::nests
