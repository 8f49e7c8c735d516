#include "schedules/passes/prefetch.h"

namespace autokernel::schedules {
namespace {

constexpr int kLineBytes = 64;

Expr variable_of(const std::string& name) { return ir::Variable::make(Halide::Int(32), name); }

Stmt prefetch(const Access& load, const Expr& index) {
  return ir::Evaluate::make(ir::Call::make(
      load.type.element_of(), ir::Call::prefetch,
      {ir::Variable::make(Halide::Handle(), load.buffer), index, 1, kLineBytes / load.type.bytes()},
      ir::Call::Intrinsic));
}

Stmt serial_loop(const std::string& name, const Expr& min, const Expr& extent, const Stmt& body) {
  return ir::For::make(name, min, extent, ir::ForType::Serial, Halide::Partition::Never,
                       Halide::DeviceAPI::None, body);
}

class AheadOfLoads : public ScopedMutator {
 public:
  AheadOfLoads(const std::string& input, const std::string& loop, int distance)
      : input_(input), loop_(loop), distance_(distance) {}

  bool found = false;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::Store* store) override {
    Stmt result = store;
    for (const Access& access : accesses_in(with_lets_filled_in(store))) {
      const auto* ramp = access.index.as<ir::Ramp>();
      if (access.buffer != input_ || ramp == nullptr || !ir::is_const_one(ramp->stride)) continue;
      const Expr later = ir::substitute(loop_, variable_of(loop_) + distance_, ramp->base);
      result = ir::Block::make(prefetch(access, later), result);
      found = true;
    }
    return result;
  }

  Stmt with_lets_filled_in(const ir::Store* store) const {
    return ir::Evaluate::make(ir::common_subexpression_elimination(expanded(store->value)));
  }

  const std::string& input_;
  const std::string& loop_;
  int distance_;
};

// Finds the copy of a row, with the lets that it depends on filled in.
class RowFinder : public ScopedMutator {
 public:
  RowFinder(const std::string& input, const StagedStrip& loops) : input_(input), loops_(loops) {}

  std::optional<Access> first_element;
  Expr length;
  std::string row;
  Expr rows;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::For* loop) override {
    if (first_element) return loop;
    if (is_loop_over(loop, loops_.row)) {
      row = loop->name;
      rows = expanded(loop->extent);
    }
    if (!is_loop_over(loop, loops_.element)) return IRMutator::visit(loop);
    for (Access access : accesses_in(loop->body)) {
      if (access.buffer != input_) continue;
      access.index = expanded(ir::substitute(loop->name, loop->min, access.index));
      first_element = access;
      length = expanded(loop->extent);
    }
    return loop;
  }

  const std::string& input_;
  const StagedStrip& loops_;
};

// Undefined if `strip` copies no rows.
Stmt with_next_strip_prefetched(const ir::For* strip, const std::string& input,
                                const StagedStrip& loops) {
  RowFinder copy(input, loops);
  copy.mutate(strip->body);
  if (!copy.first_element || copy.row.empty()) return {};
  const std::string line = ir::unique_name("line");
  const int per_line = kLineBytes / copy.first_element->type.bytes();
  const Expr start =
      ir::substitute(strip->name, variable_of(strip->name) + 1, copy.first_element->index);
  const Stmt one_row =
      serial_loop(line, 0, copy.length / per_line + 1,
                  prefetch(*copy.first_element, start + variable_of(line) * per_line));
  return replace_nodes<ir::For>(Stmt(strip), [&](const ir::For* tiles) -> Stmt {
    if (!is_loop_over(tiles, loops.tile)) return tiles;
    const Expr share = (copy.rows - 1) / max(tiles->extent, 1) + 1;
    const Expr first = (variable_of(tiles->name) - tiles->min) * share;
    const Stmt some_rows = serial_loop(copy.row, first, min(share, copy.rows - first), one_row);
    return with_bounds(tiles, tiles->min, tiles->extent, ir::Block::make(some_rows, tiles->body));
  });
}

}  // namespace

void prefetch_ahead(const Halide::Pipeline& pipeline, const std::string& input,
                    const std::string& variable, int distance) {
  add_pass(pipeline, [=](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_nodes<ir::For>(statement, [&](const ir::For* loop) -> Stmt {
      if (!is_loop_over(loop, variable)) return loop;
      AheadOfLoads inserter(input, loop->name, distance);
      const Stmt body = inserter.mutate(loop->body);
      found |= inserter.found;
      return with_bounds(loop, loop->min, loop->extent, body);
    });
    if (!found) stop("prefetch_ahead", "no loop over " + variable + " loads vectors of " + input);
    return result;
  });
}

void prefetch_next_strip(const Halide::Pipeline& pipeline, const std::string& input,
                         const StagedStrip& loops) {
  add_pass(pipeline, [=](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_nodes<ir::For>(statement, [&](const ir::For* loop) -> Stmt {
      const Stmt changed =
          is_loop_over(loop, loops.strip) ? with_next_strip_prefetched(loop, input, loops) : Stmt();
      found |= changed.defined();
      return changed.defined() ? changed : loop;
    });
    if (!found)
      stop("prefetch_next_strip", "no loop over " + loops.strip + " copies rows of " + input);
    return result;
  });
}

}  // namespace autokernel::schedules
