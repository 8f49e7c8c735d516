#include "schedules/passes/tile_versions.h"

#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/row_starts.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kHeights = "one_version_per_height";

// Halide nests the guard of each further row in that of the row before.
Stmt by_height(const ir::For* loop, const Stmt& body) {
  const ir::IfThenElse* first = nullptr;
  int guards = 0;
  for_each_node<ir::IfThenElse>(body, [&](const ir::IfThenElse* op) {
    if (guards++ == 0) first = op;
  });
  if (first == nullptr) return with_bounds(loop, loop->min, loop->extent, body);
  for_each_node<ir::IfThenElse>(first->then_case, [&](const ir::IfThenElse*) { --guards; });
  if (guards != 1 || first->else_case.defined() || reads_memory(first->condition) ||
      ir::expr_uses_var(first->condition, loop->name)) {
    stop(kHeights, "this is not the guard of all further rows", first->condition);
  }
  const auto decided = [&](bool holds) {
    return replace_nodes<ir::IfThenElse>(body, [&](const ir::IfThenElse* op) -> Stmt {
      if (!op->condition.same_as(first->condition)) return op;
      return holds ? op->then_case : ir::Evaluate::make(0);
    });
  };
  return ir::IfThenElse::make(usually(first->condition), by_height(loop, decided(true)),
                              by_height(loop, decided(false)));
}

// Removes the guards that depend on no loop inside the statement, and collects their conditions.
class Unguarded : public ScopedMutator {
 public:
  Expr all_hold = ir::const_true();

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::For* loop) override {
    const ir::ScopedBinding<> inside(loops_, loop->name);
    return IRMutator::visit(loop);
  }

  Stmt visit(const ir::IfThenElse* op) override {
    const Expr condition = expanded(op->condition);
    if (op->else_case.defined() || reads_memory(condition) || ir::expr_uses_vars(condition, loops_))
      return IRMutator::visit(op);
    all_hold = all_hold && condition;
    return mutate(op->then_case);
  }

  ir::Scope<> loops_;
};

constexpr const char* kCases = "version_for_cases";

class Decider : public ScopedMutator {
 protected:
  // `body` for one case, with none of the branch()es that it decides.
  Stmt decided(const Stmt& body, const Case& known) const {
    std::map<std::string, Expr> values;
    for (const auto& [input, value] : known)
      values[input.as<ir::Variable>()->name] = ir::make_const(input.type(), value);
    return replace_nodes<ir::Call>(ir::substitute(values, body), [&](const ir::Call* op) -> Expr {
      if (!op->is_intrinsic(ir::Call::if_then_else)) return op;
      const Expr condition = ir::simplify(ir::substitute(values, expanded(op->args[0])));
      if (!ir::is_const(condition)) return op;
      if (ir::is_const_one(condition)) return op->args[1];
      return op->args.size() > 2 ? op->args[2] : ir::make_zero(op->type);
    });
  }

  static Expr holding(const Case& known, Expr also = ir::const_true()) {
    for (const auto& [input, value] : known) also = also && input == value;
    return also;
  }
};

class Cases : public Decider {
 public:
  Cases(const Tile& tile, const std::vector<Case>& cases) : tile_(tile), cases_(cases) {}

  bool found = false;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::For* rows) override {
    if (!is_loop_over(rows, tile_.row)) return IRMutator::visit(rows);
    found = true;
    const Stmt inside = without_lets(rows->body);
    const auto* columns = inside.as<ir::For>();
    if (columns == nullptr || !is_loop_over(columns, tile_.column) ||
        ir::expr_uses_var(columns->extent, rows->name)) {
      stop(kCases, tile_.column + " is not a plain loop directly inside " + tile_.row);
    }
    Stmt result;
    Expr any_holds = ir::const_false();
    for (const Case& each : cases_) {
      const Expr holds =
          holding(each, rows->extent == tile_.rows && columns->extent == tile_.columns);
      const Stmt version = unrolled(rows, columns, decided(columns->body, each));
      result = result.defined() ? ir::IfThenElse::make(holds, version, result) : version;
      any_holds = any_holds || holds;
    }
    return ir::IfThenElse::make(usually(any_holds), result, from_a_copy(rows));
  }

  // Loops index the sums at run time, which would keep them in memory for the cases too.
  Stmt from_a_copy(const Stmt& loops) const {
    const std::string copy = ir::unique_name(tile_.sums + "_copy");
    Halide::Type element;
    const Stmt redirected = replace_nodes<ir::Load>(loops, [&](const ir::Load* op) -> Expr {
      if (op->name != tile_.sums) return op;
      element = op->type.element_of();
      return ir::Load::make(op->type, copy, op->index, {}, {}, op->predicate, op->alignment);
    });
    if (element.bits() == 0) stop(kCases, "the loops do not read " + tile_.sums);
    std::vector<Stmt> work;
    for (int at = 0; at < tile_.rows * tile_.columns; at += tile_.lanes)
      work.push_back(store_registers(
          copy, load_registers(tile_.sums, element.with_lanes(tile_.lanes), at), at));
    work.push_back(redirected);
    // Of another type, or Halide would give it the stack slot of some registers that are free.
    return with_registers(copy, Halide::UInt(element.bits()).with_lanes(tile_.rows * tile_.columns),
                          ir::Block::make(work));
  }

  Stmt unrolled(const ir::For* rows, const ir::For* columns, const Stmt& body) const {
    const std::string lane = columns->name + ".lane";
    const Stmt lean = ir::simplify(body);
    std::vector<Stmt> vectors;
    for (int row = 0; row < tile_.rows; ++row) {
      for (int column = 0; column < tile_.columns; column += tile_.lanes) {
        const Expr place = columns->min + column + ir::Variable::make(Halide::Int(32), lane);
        const Stmt point =
            ir::substitute(rows->name, rows->min + row, ir::substitute(columns->name, place, lean));
        vectors.push_back(as_one_vector(lane, tile_.lanes, point));
      }
    }
    return ir::Block::make(vectors);
  }

  const Tile& tile_;
  const std::vector<Case>& cases_;
};

class RowCases : public Decider {
 public:
  RowCases(const RowVectors& loops, const std::vector<Case>& cases)
      : loops_(loops), cases_(cases) {}

  bool found = false;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::For* rows) override {
    if (!is_loop_over(rows, loops_.row)) return IRMutator::visit(rows);
    const Stmt inside = without_lets(rows->body);
    const auto* columns = inside.as<ir::For>();
    if (columns == nullptr || !is_loop_over(columns, loops_.column)) return rows;
    if (ir::expr_uses_var(columns->extent, rows->name))
      stop(kCases, "the rows are not equally long");
    found = true;
    const int width = loops_.vectors * loops_.lanes;
    const std::string count = ir::unique_name("runs"), run = count + ".run", lane = count + ".lane";
    Stmt versions;
    Expr any_holds = ir::const_false();
    for (const Case& each : cases_) {
      const Stmt body = ir::simplify(decided(columns->body, each));
      std::vector<Stmt> vectors(loops_.vectors);
      for (int i = 0; i < loops_.vectors; ++i) {
        const Expr place =
            columns->min + variable_of(run) * width + i * loops_.lanes + variable_of(lane);
        vectors[i] = as_one_vector(lane, loops_.lanes, ir::substitute(columns->name, place, body));
      }
      if (loops_.masked_tail) {
        vectors[0] = in_first_lanes(vectors.at(0), columns->extent - variable_of(run) * width);
        if (!vectors[0].defined() || loops_.vectors > 1)
          stop(kCases, "a row is not of single, dense vectors");
      }
      const std::string row = count + ".down";
      const Stmt down = serial_loop(
          row, 0, fenced(rows->extent),
          ir::substitute(rows->name, rows->min + variable_of(row), ir::Block::make(vectors)));
      versions = ir::IfThenElse::make(holding(each), serial_loop(run, 0, variable_of(count), down),
                                      versions);
      any_holds = any_holds || holding(each);
    }
    const Expr done = variable_of(count) * width;
    const Stmt rest = with_bounds(
        rows, rows->min, rows->extent,
        with_bounds(columns, columns->min + done, columns->extent - done, columns->body));
    return ir::LetStmt::make(
        count,
        select(any_holds, (max(columns->extent, 0) + (loops_.masked_tail ? width - 1 : 0)) / width,
               0),
        ir::Block::make(versions, ir::IfThenElse::make(!usually(columns->extent <= done), rest)));
  }

  const RowVectors& loops_;
  const std::vector<Case>& cases_;
};

class LoopCase : public Decider {
 public:
  LoopCase(const std::string& variable, const Case& usual) : variable_(variable), usual_(usual) {}

  bool found = false;

 private:
  using Decider::visit;

  Stmt visit(const ir::For* loop) override {
    if (!is_loop_over(loop, variable_)) return IRMutator::visit(loop);
    found = true;
    return ir::IfThenElse::make(holding(usual_), decided(loop, usual_), loop);
  }

  const std::string& variable_;
  const Case& usual_;
};

class StoreCases : public Decider {
 public:
  StoreCases(const std::string& output, const std::vector<Case>& cases)
      : output_(output), cases_(cases) {}

  int found = 0;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::ProducerConsumer* op) override {
    const int before = found;
    Stmt inner = IRMutator::visit(op);
    if (found > before || op->is_producer) return inner;
    bool stores_output = false;
    for_each_node<ir::Store>(
        op->body, [&](const ir::Store* store) { stores_output |= store->name == output_; });
    if (!stores_output) return inner;
    ++found;
    Stmt result = op->body;
    for (const Case& each : cases_)
      result = ir::IfThenElse::make(holding(each), decided(op->body, each), result);
    return ir::ProducerConsumer::make_consume(op->name, result);
  }

  const std::string& output_;
  const std::vector<Case>& cases_;
};

}  // namespace

void one_version_per_height(const Halide::Pipeline& pipeline, const std::string& variable) {
  add_pass(pipeline, [variable](const Stmt& statement) {
    return replace_loops(statement, kHeights, variable,
                         [](const ir::For* loop) { return by_height(loop, loop->body); });
  });
}

void full_height_apart(const Halide::Pipeline& pipeline, const std::string& variable) {
  add_pass(pipeline, [variable](const Stmt& statement) {
    return replace_loops(statement, "full_height_apart", variable, [](const ir::For* loop) {
      Unguarded unguarded;
      const Stmt full = unguarded.mutate(loop->body);
      return with_bounds(
          loop, loop->min, loop->extent,
          ir::IfThenElse::make(usually(ir::simplify(unguarded.all_hold)), full, loop->body));
    });
  });
}

void version_for_cases(const Halide::Pipeline& pipeline, const Tile& tile,
                       const std::vector<Case>& cases) {
  add_pass(pipeline, [tile, cases](const Stmt& statement) {
    Cases versions(tile, cases);
    const Stmt result = versions.mutate(statement);
    if (!versions.found) stop(kCases, "there is no loop over " + tile.row);
    return result;
  });
}

void version_rows_for_cases(const Halide::Pipeline& pipeline, const RowVectors& loops,
                            const std::vector<Case>& cases) {
  add_pass(pipeline, [loops, cases](const Stmt& statement) {
    RowCases versions(loops, cases);
    const Stmt result = versions.mutate(statement);
    if (!versions.found)
      stop(kCases, "no loop over " + loops.row + " has just one over " + loops.column);
    return result;
  });
}

void version_loop_for_case(const Halide::Pipeline& pipeline, const std::string& variable,
                           const Case& usual) {
  add_pass(pipeline, [variable, usual](const Stmt& statement) {
    LoopCase versions(variable, usual);
    const Stmt result = versions.mutate(statement);
    if (!versions.found) stop("version_loop_for_case", "there is no loop over " + variable);
    return result;
  });
}

void version_stores_for_cases(const Halide::Pipeline& pipeline, const std::string& output,
                              const std::vector<Case>& cases) {
  add_pass(pipeline, [output, cases](const Stmt& statement) {
    StoreCases versions(output, cases);
    const Stmt result = versions.mutate(statement);
    if (versions.found == 0)
      stop("version_stores_for_cases", "no stage is consumed into " + output);
    return result;
  });
}

}  // namespace autokernel::schedules
