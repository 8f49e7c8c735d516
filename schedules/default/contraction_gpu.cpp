#include "schedules/default/gpu.h"

namespace autokernel::schedules::nests {
namespace {

using Halide::MemoryType;

constexpr int kRun = 4;     // A thread's neighbouring rows or columns, which it loads at once.
constexpr int kDepth = 16;  // The steps in shared memory at a time.

// The nest's loops as the columns and the rows of a matrix, as a convolution's pixels and filters
// are.
struct Axes {
  Axes(const Nest& nest, const Contraction& it) : loops{{nest.loops[0]}, {nest.loops[it.down]}} {
    for (const Loop& loop : nest.without(it.down).without(0).loops) {
      const auto moves = [&](const auto& operands) {
        return std::any_of(operands.begin(), operands.end(), [&](const auto& each) {
          return ir::expr_uses_var(each.value, loop.name);
        });
      };
      (!moves(it.of_rows) ? loops[0] : !moves(it.of_columns) ? loops[1] : outer).push_back(loop);
    }
  }

  Expr extent(int axis) const { return count_of(loops[axis]); }

  // Past the end, it repeats the last.
  std::map<std::string, Expr> at(int axis, const Expr& place) const {
    std::map<std::string, Expr> places;
    Expr rest = min(place, extent(axis) - 1);
    for (const Loop& loop : loops[axis]) {
      const Expr next = &loop == &loops[axis].back() ? 0 : quotient(rest, loop.extent);
      places[loop.name] = rest - next * loop.extent;
      rest = next;
    }
    return places;
  }

  std::vector<Loop> loops[2];
  std::vector<Loop> outer;
};

// A block stages each operand's slab in shared memory, and each thread keeps a tile of totals.
class SharedTiles {
 public:
  SharedTiles(const Nest& nest, const Contraction& contraction, int runs, int threads,
              const Plan& plan)
      : it_(contraction),
        plan_(plan),
        kernel_(plan, plan.role_of(contraction.steps.loops[0].name).func),
        axes_(nest, contraction),
        each_(runs * kRun) {
    while (4 * side_ * side_ <= std::min(group_size(plan), threads)) side_ *= 2;
    tile_ = side_ * each_;
    for (int axis = 0; axis < 2; ++axis) {
      kernel_.threads[axis] = side_;
      kernel_.blocks[axis] = parts_for(axes_.extent(axis), tile_);
      for (const auto& operand : axis == 0 ? it_.of_columns : it_.of_rows) {
        slabs_.push_back({operand.name, operand.value, axis, kernel_.shared_words});
        kernel_.shared_words += kDepth * (tile_ + kRun);
      }
    }
    kernel_.blocks[2] = count_of(axes_.outer);
    steps_ = kernel_.host("steps", count_of(it_.steps.loops));
  }

  // With `in_blocks`, sums are moved aside now and then, so that their error does not grow.
  Stmt launch(bool in_blocks) const {
    constexpr int kSlabsPerBlock = 64;
    const Loop slabs{fresh("slab"), parts_for(steps_, kDepth)};
    const Expr first = slabs.variable() * kDepth;
    const Loop rest{fresh("step"), min(steps_ - first, kDepth)};
    // Other back ends compile their kernels at run time, and long ones slowly.
    std::vector<Stmt> whole(is_cuda(plan_) ? kDepth : 0);
    for (size_t i = 0; i < whole.size(); ++i) whole[i] = step(first, static_cast<int>(i));
    // The next slab is on its way while this one is used.
    const Stmt one = in_order(
        {barrier(),
         for_each_share([&](const Slab& slab, int i, const Expr& place, const Expr& depth) {
           return kernel_.set_shared(slab.first_word + depth * (tile_ + kRun) + place,
                                     element(slab.name + ".next", slab.value.type(), i));
         }),
         barrier(), fetch(first + kDepth),
         when(rest.extent == static_cast<int>(whole.size()), in_order(whole),
              Nest{{rest}, step(first, rest.variable())}.statement()),
         in_blocks ? when(slabs.variable() % kSlabsPerBlock == kSlabsPerBlock - 1,
                          move_sums("", ".aside", true))
                   : Stmt()});
    Stmt body = in_order({at_each_point(it_.before, false),
                          in_blocks ? move_sums(".aside", ".aside", false) : Stmt(),
                          when(steps_ > 0, fetch(0)), Nest{{slabs}, one}.statement(),
                          in_blocks ? move_sums(".aside", "", true) : Stmt(),
                          at_each_point(it_.after, true)});
    for (const Slab& slab : slabs_) {
      body =
          with_buffer(slab.name + ".next", slab.value.type(), shares(), body, MemoryType::Register);
      body = with_buffer(slab.name, slab.value.type(), each_, body, MemoryType::Register);
    }
    for (const auto& [buffer, type] : it_.totals) {
      body = with_buffer(buffer, type, each_ * each_, body, MemoryType::Register);
      if (in_blocks)
        body = with_buffer(buffer + ".aside", type, each_ * each_, body, MemoryType::Register);
    }
    return kernel_.launch(at_point(axes_.outer, kernel_.block(2), body));
  }

  int tile() const { return tile_; }

 private:
  struct Slab {
    std::string name;
    Expr value;
    int axis;
    int first_word;
  };

  int shares() const { return kDepth * tile_ / (side_ * side_); }

  // A thread's runs lie apart, so that a warp's loads from shared memory are dense.
  Expr place_in_tile(int axis, int i) const {
    return (i / kRun * side_ + kernel_.thread(axis)) * kRun + i % kRun;
  }

  Expr place_of(int axis, const Expr& in_tile) const {
    return kernel_.block(axis) * tile_ + in_tile;
  }

  std::map<std::string, Expr> point(int column, int row) const {
    std::map<std::string, Expr> places = axes_.at(0, place_of(0, place_in_tile(0, column)));
    places.merge(axes_.at(1, place_of(1, place_in_tile(1, row))));
    return places;
  }

  Stmt at_each_point(const Stmt& statement, bool only_within) const {
    std::vector<Stmt> all;
    for (int i = 0; i < each_ * each_; ++i) {
      const int column = i % each_, row = i / each_;
      const Stmt one = ir::substitute(point(column, row), it_.with_totals_at(statement, "", i));
      const Expr is_within = place_of(0, place_in_tile(0, column)) < axes_.extent(0) &&
                             place_of(1, place_in_tile(1, row)) < axes_.extent(1);
      all.push_back(only_within ? when(is_within, one) : one);
    }
    return in_order(all);
  }

  // Clears the sums `from`, after adding them to `to` if `adds`.
  Stmt move_sums(const std::string& from, const std::string& to, bool adds) const {
    std::vector<Stmt> all;
    const std::set<std::string> updated = buffers_written(it_.steps.body);
    for (const auto& [buffer, type] : it_.totals) {
      for (int i = 0; i < each_ * each_ && updated.count(buffer) > 0; ++i) {
        if (adds)
          all.push_back(set_element(
              buffer + to, i, element(buffer + to, type, i) + element(buffer + from, type, i)));
        all.push_back(set_element(buffer + from, i, ir::make_zero(type)));
      }
    }
    return in_order(all);
  }

  // Neighbouring threads take neighbours in memory.
  Stmt for_each_share(
      const std::function<Stmt(const Slab&, int, const Expr&, const Expr&)>& each) const {
    std::vector<Stmt> all;
    for (const Slab& slab : slabs_) {
      const std::vector<Touch> touches = touches_of(ir::Evaluate::make(slab.value));
      const bool lies_along_steps = cost_along(touches, it_.steps.loops[0].name) <
                                    cost_along(touches, axes_.loops[slab.axis][0].name);
      for (int i = 0; i < shares(); ++i) {
        const Expr number = kernel_.thread_in_block() + i * side_ * side_;
        all.push_back(lies_along_steps ? each(slab, i, number / kDepth, number % kDepth)
                                       : each(slab, i, number % tile_, number / tile_));
      }
    }
    return in_order(all);
  }

  // Past the edges it repeats the last row, column or step.
  Stmt fetch(const Expr& first) const {
    return for_each_share([&](const Slab& slab, int i, const Expr& place, const Expr& depth) {
      const Expr value =
          ir::substitute(axes_.at(slab.axis, place_of(slab.axis, place)), slab.value);
      return at_point(it_.steps.loops, min(first + depth, steps_ - 1),
                      set_element(slab.name + ".next", i, value));
    });
  }

  Stmt step(const Expr& first, const Expr& depth) const {
    std::vector<Stmt> work;
    for (const Slab& slab : slabs_) {
      const int lanes = is_cuda(plan_) ? kRun : 1;
      for (int i = 0; i < each_; i += lanes) {
        const auto run = [&](const Expr& base) {
          return lanes == 1 ? base : ir::Ramp::make(base, 1, lanes);
        };
        const Expr word = slab.first_word + depth * (tile_ + kRun) + place_in_tile(slab.axis, i);
        work.push_back(
            set_element(slab.name, run(i), kernel_.shared(slab.value.type(), run(word))));
      }
    }
    for (int i = 0; i < each_ * each_; ++i) {
      std::map<std::string, Expr> values = point(i % each_, i / each_);
      for (const Slab& slab : slabs_)
        values[slab.name] =
            element(slab.name, slab.value.type(), slab.axis == 0 ? i % each_ : i / each_);
      work.push_back(ir::substitute(values, it_.with_totals_at(it_.steps.body, "", i)));
    }
    return at_point(it_.steps.loops, first + depth, in_order(work));
  }

  const Contraction& it_;
  const Plan& plan_;
  Kernel kernel_;
  Axes axes_;
  std::vector<Slab> slabs_;
  int each_, side_ = 1, tile_;
  Expr steps_;
};

}  // namespace

Stmt in_shared_tiles(const Nest& nest, const Contraction& contraction, const Stmt& otherwise,
                     Plan& plan) {
  constexpr int kNarrowest = 12;
  const Axes axes(nest, contraction);
  const Expr narrowest = min(axes.extent(0), axes.extent(1));
  const auto with = [&](int runs, int threads, float fewest_tiles, const Expr& fits,
                        const Stmt& rest) {
    const SharedTiles tiles(nest, contraction, runs, threads, plan);
    const std::string side = std::to_string(tiles.tile());
    plan.note_loop(contraction.steps.loops[0].name,
                   "a contraction, in tiles of " + side + " x " + side + " through shared memory");
    return when(
        fits && nest.points() >= fewest_tiles * static_cast<float>(tiles.tile() * tiles.tile()),
        tiles.launch(contraction.is_float_sum && runs == 1), rest);
  };
  // Larger tiles must still fill the GPU.
  Stmt result = with(1, 64, 8, narrowest >= kNarrowest, otherwise);
  if (group_size(plan) < 256) return result;
  result = with(1, 256, 100, narrowest > 32, result);
  if (!is_cuda(plan) || contraction.totals.size() > 1 ||
      contraction.of_columns.size() + contraction.of_rows.size() > 2)
    return result;
  // The largest tiles have no registers left to sum in blocks.
  constexpr int kDeepestPlainSum = 8192;
  return with(2, 256, 240, narrowest > 64 && count_of(contraction.steps.loops) <= kDeepestPlainSum,
              result);
}

}  // namespace autokernel::schedules::nests
