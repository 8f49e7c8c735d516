#include "schedules/passes/prefetch.h"

#include <cstring>
#include <set>

#include "schedules/passes/row_starts.h"

namespace autokernel::schedules {
namespace {

constexpr int kLineBytes = 64;
constexpr int kPieceLines = 4;

class AheadOfLoads : public ScopedMutator {
 public:
  AheadOfLoads(const std::string& input, const std::string& loop, int distance, Cache cache)
      : input_(input), loop_(loop), distance_(distance), cache_(cache) {}

  std::vector<Expr> starts;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::Store* store) override {
    Stmt result = store;
    for (const Access& access : accesses_in(with_lets_filled_in(store))) {
      const auto* ramp = access.index.as<ir::Ramp>();
      if (access.buffer != input_ || ramp == nullptr || !ir::is_const_one(ramp->stride)) continue;
      const Expr later = ir::substitute(loop_, variable_of(loop_) + distance_, ramp->base);
      const auto is_same = [&](const Expr& start) { return ir::equal(start, later); };
      if (std::any_of(starts.begin(), starts.end(), is_same)) continue;
      starts.push_back(later);
      for (int lane = 0; lane < ramp->lanes; lane += kLineBytes / access.type.bytes())
        result = ir::Block::make(prefetch(input_, access.type, later, lane, cache_), result);
    }
    return result;
  }

  Stmt with_lets_filled_in(const ir::Store* store) const {
    return ir::Evaluate::make(ir::common_subexpression_elimination(expanded(store->value)));
  }

  const std::string& input_;
  const std::string& loop_;
  int distance_;
  Cache cache_;
};

constexpr const char* kIndexPrefix = "index_of.";

// One region's progress, in registers: the steps until it starts, its row, and its place in that.
class Trickle {
 public:
  Trickle(const Region& region, const std::string& name) : region_(region), name_(name) {}

  Stmt around(const Stmt& body, const Expr& steps) const {
    const Expr length = variable_of(name_ + ".length");
    // In floats, because LLVM would repeat an integer division at every step.
    const auto divided_up = [](const Expr& value, const Expr& by) {
      return Halide::cast<int>(Halide::cast<float>(value) / Halide::cast<float>(max(by, 1)) +
                               0.999F);
    };
    const Expr pieces = max(region_.rows, 0) * ((length + piece() - 1) / piece());
    const Expr rate = variable_of(name_ + ".rate");
    // It starts as late as it can, so that nothing is evicted before its use.
    const Stmt start = ir::Block::make(
        {set(kWait, steps - divided_up(pieces, rate)), set(kRow, region_.first), set(kPlace, 0)});
    Stmt result = with_registers(name_, Halide::Int(32, 3), ir::Block::make(start, body));
    result = ir::LetStmt::make(name_ + ".rate", divided_up(pieces, steps), result);
    result = ir::LetStmt::make(name_ + ".stride", region_.stride, result);
    return ir::LetStmt::make(name_ + ".length", region_.length, result);
  }

  Stmt step() const {
    const Stmt next_row =
        ir::Block::make(set(kRow, get(kRow) + variable_of(name_ + ".stride")), set(kPlace, 0));
    std::vector<Stmt> work;
    for (int start = 0; start < piece(); start += piece() / kPieceLines)
      work.push_back(
          prefetch(region_.buffer.name(), region_.buffer.type(), get(kRow) + get(kPlace), start));
    work.push_back(set(kPlace, get(kPlace) + piece()));
    work.push_back(ir::IfThenElse::make(get(kPlace) >= variable_of(name_ + ".length"), next_row));
    const Stmt pieces =
        serial_loop(name_ + ".piece", 0, variable_of(name_ + ".rate"), ir::Block::make(work));
    return ir::Block::make(set(kWait, get(kWait) - 1),
                           ir::IfThenElse::make(!usually(get(kWait) >= 0), pieces));
  }

 private:
  enum Field : uint8_t { kWait, kRow, kPlace };

  int piece() const { return kPieceLines * kLineBytes / region_.buffer.type().bytes(); }
  Expr get(Field field) const { return load_registers(name_, Halide::Int(32), field); }
  Stmt set(Field field, const Expr& value) const { return store_registers(name_, value, field); }

  const Region& region_;
  std::string name_;
};

// How often a loop over `variable` in `body` iterates, if each loop around it is as long as at
// first.
Expr iterations_in(const Stmt& body, const std::string& variable) {
  struct Counter : ScopedMutator {
    std::string wanted;
    std::vector<const ir::For*> around;
    Expr count;
    using ScopedMutator::visit;
    Stmt visit(const ir::For* loop) override {
      around.push_back(loop);
      if (!count.defined() && is_loop_over(loop, wanted)) {
        count = 1;
        for (auto each = around.rbegin(); each != around.rend(); ++each) {
          count = ir::substitute((*each)->name, expanded((*each)->min), count) *
                  expanded((*each)->extent);
        }
      }
      IRMutator::visit(loop);
      around.pop_back();
      return loop;
    }
  } counter;
  counter.wanted = variable;
  counter.mutate(body);
  return counter.count;
}

// Halide drops its own name for a stride that nothing used.
Stmt with_strides(const Halide::OutputImageParam& buffer, Stmt statement) {
  const Expr descriptor =
      ir::Variable::make(Halide::type_of<halide_buffer_t*>(), buffer.name() + ".buffer");
  for (int axis = 0; axis < buffer.dimensions(); ++axis) {
    statement = ir::LetStmt::make(stride_of(buffer, axis).as<ir::Variable>()->name,
                                  ir::Call::make(Halide::Int(32), ir::Call::buffer_get_stride,
                                                 {descriptor, axis}, ir::Call::Extern),
                                  statement);
  }
  return statement;
}

// Fills in each index_of() whose loop is around it.
Stmt with_indices(const Stmt& statement) {
  return replace_nodes<ir::For>(statement, [](const ir::For* loop) {
    const Stmt body = replace_nodes<ir::Variable>(loop->body, [&](const ir::Variable* op) -> Expr {
      const bool is_it = ir::starts_with(op->name, kIndexPrefix) &&
                         is_loop_over(loop, op->name.substr(std::strlen(kIndexPrefix)));
      return is_it ? variable_of(loop->name) - loop->min : Expr(op);
    });
    return with_bounds(loop, loop->min, loop->extent, body);
  });
}

}  // namespace

// Halide's own intrinsic is the non-temporal kind, which bypasses the second-level cache.
Stmt prefetch(const std::string& buffer, Halide::Type type, const Expr& index, int further,
              Cache cache) {
  const int locality = cache == Cache::kFirst ? 3 : 2;
  const Expr address = address_of(buffer, (cast(Halide::Int(64), index) + further) * type.bytes());
  return ir::Evaluate::make(ir::Call::make(Halide::Int(32), "llvm.prefetch.p0",
                                           {address, 0, locality, 1}, ir::Call::Extern));
}

Expr index_of(const std::string& variable) { return variable_of(kIndexPrefix + variable); }

Expr stride_of(const Halide::OutputImageParam& buffer, int axis) {
  return variable_of(buffer.name() + ".given_stride." + std::to_string(axis));
}

void split_into_runs(const Halide::Pipeline& pipeline, const std::string& variable,
                     const std::string& runs, int length, int unrolled) {
  add_pass(pipeline, [=](const Stmt& statement) {
    return replace_loops(statement, "split_into_runs", variable, [&](const ir::For* loop) {
      const std::string run = loop->name + "." + runs, group = loop->name + ".group";
      const Expr first = loop->min + variable_of(run) * length + variable_of(group) * unrolled;
      std::vector<Stmt> steps(unrolled);
      for (int i = 0; i < unrolled; ++i)
        steps[i] = ir::simplify(ir::substitute(loop->name, first + i, loop->body));
      const Expr count = max(loop->extent, 0) / length;
      return ir::Block::make(
          serial_loop(run, 0, count,
                      serial_loop(group, 0, length / unrolled, ir::Block::make(steps))),
          with_bounds(loop, loop->min + count * length, loop->extent - count * length, loop->body));
    });
  });
}

void prefetch_in_each(const Halide::Pipeline& pipeline, const std::string& variable,
                      const Halide::OutputImageParam& buffer, const Expr& first, int count,
                      const Expr& pays) {
  add_pass(pipeline, [=](const Stmt& statement) {
    std::vector<Stmt> lines;
    for (int start = 0; start < count; start += kLineBytes / buffer.type().bytes())
      lines.push_back(prefetch(buffer.name(), buffer.type(), first, start));
    const Stmt asked = ir::IfThenElse::make(pays, ir::Block::make(lines));
    const Stmt result =
        replace_loops(statement, "prefetch_in_each", variable, [&](const ir::For* loop) {
          return with_bounds(loop, loop->min, loop->extent, ir::Block::make(asked, loop->body));
        });
    return with_strides(buffer, with_indices(result));
  });
}

void prefetch_during(const Halide::Pipeline& pipeline, const Region& region,
                     const std::string& outer, const std::string& inner) {
  add_pass(pipeline, [=](const Stmt& statement) {
    constexpr const char* pass = "prefetch_during";
    const Stmt result = replace_loops(statement, pass, outer, [&](const ir::For* loop) {
      const Trickle trickle(region, ir::unique_name("trickle"));
      const Stmt body = replace_loops(loop->body, pass, inner, [&](const ir::For* steps) {
        return with_bounds(steps, steps->min, steps->extent,
                           ir::Block::make(trickle.step(), steps->body));
      });
      return with_bounds(loop, loop->min, loop->extent,
                         trickle.around(body, iterations_in(body, inner)));
    });
    return with_strides(region.buffer, with_indices(result));
  });
}

void prefetch_rows_below(const Halide::Pipeline& pipeline, const Halide::ImageParam& input,
                         const std::string& variable, int rows) {
  add_pass(pipeline, [=](const Stmt& statement) {
    constexpr const char* pass = "prefetch_rows_below";
    bool found = false;
    const Stmt result = replace_loops(statement, pass, variable, [&](const ir::For* loop) -> Stmt {
      for (const Access& access : accesses_in(without_any_lets(loop->body))) {
        const auto* ramp = access.index.as<ir::Ramp>();
        if (access.buffer != input.name() || ramp == nullptr) continue;
        found = true;
        const Expr below = cast(Halide::Int(64), stride_of(input, 1)) * rows + ramp->base;
        return with_bounds(
            loop, loop->min, loop->extent,
            ir::Block::make(prefetch(input.name(), input.type(), below), loop->body));
      }
      return loop;
    });
    if (!found) stop(pass, "no loop over " + variable + " loads vectors of " + input.name());
    return with_strides(input, result);
  });
}

void prefetch_later_rows(const Halide::Pipeline& pipeline, const std::vector<std::string>& buffers,
                         const std::string& row, int columns, int distance, const Expr& pays) {
  add_pass(pipeline, [=](const Stmt& statement) {
    constexpr const char* pass = "prefetch_later_rows";
    return replace_loops(statement, pass, row, [&](const ir::For* rows) -> Stmt {
      const Stmt inside = without_any_lets(rows->body);
      const auto* across = inside.as<ir::For>();
      if (across == nullptr) stop(pass, "there is no loop directly inside " + row);
      std::set<std::string> wanted(buffers.begin(), buffers.end());
      std::vector<Stmt> lines;
      for (const Access& access : accesses_in(across->body)) {
        if (wanted.erase(access.buffer) == 0) continue;
        const Expr start = ir::substitute(across->name, across->min, access.index);
        for (int column = 0; column < columns; column += kLineBytes / access.type.bytes())
          lines.push_back(prefetch(access.buffer, access.type, start, column, Cache::kFirst));
      }
      if (!wanted.empty()) stop(pass, "the rows do not use " + *wanted.begin());
      const std::string later = rows->name + ".later";
      const Stmt body = ir::substitute(rows->name, variable_of(later), ir::Block::make(lines));
      return ir::Block::make(ir::IfThenElse::make(pays, serial_loop(later, rows->min + distance,
                                                                    fenced(rows->extent), body)),
                             rows);
    });
  });
}

void prefetch_ahead(const Halide::Pipeline& pipeline, const std::string& input,
                    const std::string& variable, int distance, Cache cache) {
  add_pass(pipeline, [=](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_nodes<ir::For>(statement, [&](const ir::For* loop) -> Stmt {
      if (!is_loop_over(loop, variable)) return loop;
      AheadOfLoads inserter(input, loop->name, distance, cache);
      const Stmt body = inserter.mutate(loop->body);
      found |= !inserter.starts.empty();
      return with_bounds(loop, loop->min, loop->extent, body);
    });
    if (!found) stop("prefetch_ahead", "no loop over " + variable + " loads vectors of " + input);
    return result;
  });
}

}  // namespace autokernel::schedules
