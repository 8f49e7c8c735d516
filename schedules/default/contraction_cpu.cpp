#include "schedules/default/cpu.h"
#include "schedules/tiling.h"

namespace autokernel::schedules::nests {
namespace {

using Halide::MemoryType;

// A task copies a panel of its columns' operands, and runs a tile of registers down it.
class TileMaker {
 public:
  TileMaker(const Contraction& contraction, bool is_narrow, const Plan& plan,
            const LowerNest& lower)
      : it_(contraction), lower_(lower) {
    const std::set<std::string> names = buffers_written(it_.steps.body);
    std::copy_if(it_.totals.begin(), it_.totals.end(), std::back_inserter(updated_),
                 [&](const auto& total) { return names.count(total.buffer) > 0; });
    const bool has_many = has_32_registers(plan.target);
    const int vectors = plan.tuning.vectors > 0 ? plan.tuning.vectors : has_many ? 4 : 2;
    const int usual_rows = std::max((is_narrow  ? 8
                                     : has_many ? 6
                                                : 5) /
                                        static_cast<int>(updated_.size()),
                                    1);
    width = (is_narrow ? 1 : vectors) * plan.target.natural_vector_size<float>();
    rows = plan.tuning.tile_rows > 0 && !is_narrow ? plan.tuning.tile_rows : usual_rows;
    task_rows = rows * (kTaskRows / rows + 1);
  }

  // Loops 0 and `down` are at most `width` and `task_rows` long.
  Stmt block(const Loop& across, const Loop& down,
             const std::function<Stmt(const Stmt&)>& moved) const {
    const Expr place = down.variable() * width + across.variable();
    const auto at_each_point = [&](const Stmt& statement) {
      return lower_({{across, down}, it_.with_totals_at(moved(statement), ".block", place)});
    };
    Lets lets;
    Expr inner_steps = 1;
    const size_t outer = it_.steps.loops.size() - 1;
    for (size_t i = 0; i < outer; ++i) inner_steps *= it_.steps.loops[i].extent;
    const Expr all = it_.steps.loops[outer].extent;
    const Expr depth = lets("depth", max(kPanelSteps / max(inner_steps, 1), 1));
    const Loop panels{fresh("panel"), parts_for(all, depth)};
    const Expr first = panels.variable() * depth;
    const auto in_panel = [&](const Stmt& body) {
      return Nest{it_.steps.loops, moved(body)}.part(outer, first, min(all - first, depth));
    };
    const Nest steps = in_panel(update());
    Expr step = 0;
    for (size_t i = outer + 1; i-- > 0;)
      step = step * steps.loops[i].extent + steps.loops[i].variable();
    const auto slot_of = [&](const Stmt& statement) {
      return ir::substitute(kSlot, step * width + variable_of(kLane), statement);
    };

    std::vector<Stmt> work;
    for (const auto& [name, value] : it_.of_columns) {
      Nest copy = in_panel(set_element(name, variable_of(kSlot), value));
      copy.body = ir::substitute(kLane, across.variable(), slot_of(copy.body));
      copy.loops.insert(copy.loops.begin(), across);
      work.push_back(lower_(copy));
    }
    work.push_back(tiles(across, down, {steps.loops, slot_of(steps.body)}));
    Stmt result =
        in_order({cleared_if_ragged(across, down, depth * inner_steps), at_each_point(it_.before),
                  Nest{{panels}, in_order(work)}.statement(), at_each_point(it_.after)});
    for (const auto& [name, value] : it_.of_columns)
      result = with_buffer(name, value.type(), depth * inner_steps * width, result);
    for (const auto& [buffer, type] : it_.totals)
      result = with_buffer(buffer + ".block", type, task_rows * width, result);
    return lets.around(result);
  }

  int width, rows, task_rows;

 private:
  static constexpr int kTaskRows = 255, kPanelSteps = 128;
  static constexpr const char *kSlot = "tile.slot", *kLane = "tile.lane";

  // Columns' operands come from the panel, and rows' from where they lie.
  Stmt update() const {
    std::map<std::string, Expr> operands;
    for (const auto& [name, value] : it_.of_rows) operands[name] = value;
    for (const auto& [name, value] : it_.of_columns)
      operands[name] = element(name, value.type(), variable_of(kSlot));
    return ir::substitute(operands, it_.steps.body);
  }

  // Lanes past the last column are computed too, and would be slow on a leftover subnormal.
  Stmt cleared_if_ragged(const Loop& across, const Loop& down, const Expr& steps) const {
    std::vector<Stmt> all;
    const auto clear = [&](const std::string& name, Halide::Type type, const Expr& count) {
      const Expr index = ir::Ramp::make(variable_of("cleared") * width, 1, width);
      all.push_back(serial_loop("cleared", 0, count,
                                set_element(name, index, ir::make_zero(type.with_lanes(width)))));
    };
    for (const auto& [name, value] : it_.of_columns) clear(name, value.type(), steps);
    for (const auto& [buffer, type] : updated_)
      clear(buffer + ".block", type, parts_for(down.extent, rows) * rows);
    return when(across.extent < width || down.extent % rows != 0, in_order(all));
  }

  // The last tile repeats its last row, into places that nothing reads.
  Stmt tiles(const Loop& across, const Loop& down, const Nest& steps) const {
    const Loop strips{fresh("tile"), parts_for(down.extent, rows)};
    const Expr row = strips.variable() * rows + variable_of("tile.row");
    const Expr place = row * width + variable_of(kLane);
    std::vector<Stmt> starts, ends;
    for (const auto& [buffer, type] : updated_) {
      const Expr stored = element(buffer + ".block", type, place), own = element(buffer, type, 0);
      // A panel's sum starts from zero, so that the error does not grow with the depth.
      starts.push_back(set_element(buffer, 0, it_.is_float_sum ? ir::make_zero(type) : stored));
      ends.push_back(set_element(buffer + ".block", place, it_.is_float_sum ? stored + own : own));
    }
    const Stmt loops =
        ir::substitute({{across.name, variable_of(kLane)}, {down.name, min(row, down.extent - 1)}},
                       steps.statement());
    Stmt tile = in_order({in_order(starts), loops, in_order(ends)});
    for (const auto& [buffer, type] : updated_)
      tile = with_buffer(buffer, type, 1, tile, MemoryType::Register);
    tile = jammed(tile, "tile.row", rows, [](const Expr& i) { return i; });
    return Nest{{strips}, vector_of(tile, kLane, 0, width)}.statement();
  }

  const Contraction& it_;
  const LowerNest& lower_;
  std::vector<Contraction::Total> updated_;
};

Stmt in_blocks(const Nest& nest, const Contraction& contraction, const TileMaker& maker,
               bool may_split, Plan& plan) {
  plan.note_loop(contraction.steps.loops[0].name,
                 "a contraction, in register tiles of " + std::to_string(maker.rows) + " x " +
                     std::to_string(maker.width) + " over a packed panel");
  // Each point of this nest is one block.
  Nest blocks = nest;
  std::map<std::string, Expr> places;
  const auto cut = [&](size_t loop, const Expr& size, Lets& lets) {
    const Loop& whole = nest.loops[loop];
    blocks.loops[loop] = {fresh("block"), parts_for(whole.extent, size)};
    const Expr first = blocks.loops[loop].variable() * size;
    places[whole.name] = first + whole.variable();
    return Loop{whole.name, lets("extent", min(whole.extent - first, size))};
  };
  Lets outside, inside;
  const Expr all_rows = nest.loops[contraction.down].extent;
  const Expr even_rows = parts_for(all_rows, parts_for(all_rows, maker.task_rows));
  const Loop across = cut(0, maker.width, inside);
  const Loop down =
      cut(contraction.down, outside("rows", parts_for(even_rows, maker.rows) * maker.rows), inside);
  blocks.body = inside.around(
      maker.block(across, down, [&](const Stmt& part) { return ir::substitute(places, part); }));
  return outside.around(may_split ? as_tasks(blocks, {}, plan, &Nest::statement)
                                  : blocks.statement());
}

}  // namespace

Stmt in_register_tiles(const Nest& nest, const Contraction& contraction, bool may_split, Plan& plan,
                       const LowerNest& lower) {
  const TileMaker wide(contraction, false, plan, lower), narrow(contraction, true, plan, lower);
  Stmt usual = in_blocks(nest, contraction, wide, may_split, plan);
  if (narrow.width * 4 > wide.width) return usual;
  const auto padded = [&](int width) { return parts_for(nest.loops[0].extent, width) * width; };
  return when(padded(narrow.width) <= padded(wide.width) / 2,
              in_blocks(nest, contraction, narrow, may_split, plan), usual);
}

}  // namespace autokernel::schedules::nests
