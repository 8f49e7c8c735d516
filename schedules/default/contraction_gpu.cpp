#include "schedules/contract.h"
#include "schedules/default/gpu.h"

namespace autokernel::schedules::nests {
namespace {

using Halide::MemoryType;

constexpr int kRun = 4;     // A thread's neighbouring rows or columns, which it loads at once.
constexpr int kDepth = 16;  // The steps in shared memory at a time.

// A block stages each operand's slab in shared memory, and each thread keeps a tile of totals.
class SharedTiles {
 public:
  SharedTiles(const Nest& nest, const Contraction& contraction, int runs, const Plan& plan)
      : it_(contraction), plan_(plan), kernel_(plan, plan.role_of(contraction.steps.loops[0].name).func),
        axes_{nest.loops[0], nest.loops[contraction.down]},
        outer_(nest.without(contraction.down).without(0).loops),
        each_(runs * kRun) {
    while (4 * side_ * side_ <= std::min(group_size(plan), 256)) side_ *= 2;
    tile_ = side_ * each_;
    for (int axis = 0; axis < 2; ++axis) {
      kernel_.threads[axis] = side_;
      kernel_.blocks[axis] = parts_for(axes_[axis].extent, tile_);
      for (const auto& operand : axis == 0 ? it_.of_columns : it_.of_rows) {
        slabs_.push_back({operand.name, operand.value, axis, kernel_.shared_words});
        kernel_.shared_words += kDepth * (tile_ + kRun);
      }
    }
    kernel_.blocks[2] = count_of(outer_);
    steps_ = kernel_.host("steps", count_of(it_.steps.loops));
  }

  // With `in_blocks`, sums are moved aside now and then, so that their error does not grow.
  Stmt launch(bool in_blocks) const {
    constexpr int kSlabsPerBlock = 64;
    const Loop slabs{fresh("slab"), parts_for(steps_, kDepth)};
    const Expr first = slabs.variable() * kDepth;
    const Loop rest{fresh("step"), steps_ - first};
    std::vector<Stmt> whole(kDepth);
    for (int i = 0; i < kDepth; ++i) whole[i] = step(first, i);
    // The next slab is on its way while this one is used.
    const Stmt one = in_order(
        {barrier(), for_each_share([&](const Slab& slab, int i, const Expr& place, const Expr& depth) {
           return kernel_.set_shared(slab.first_word + depth * (tile_ + kRun) + place,
                                     element(slab.name + ".next", slab.value.type(), i));
         }),
         barrier(), fetch(first + kDepth),
         when(rest.extent >= kDepth, in_order(whole), Nest{{rest}, step(first, rest.variable())}.statement()),
         in_blocks ? when(slabs.variable() % kSlabsPerBlock == kSlabsPerBlock - 1, move_sums("", ".aside", true)) : Stmt()});
    Stmt body = in_order({at_each_point(it_.before, false), in_blocks ? move_sums(".aside", ".aside", false) : Stmt(),
                          when(steps_ > 0, fetch(0)), Nest{{slabs}, one}.statement(),
                          in_blocks ? move_sums(".aside", "", true) : Stmt(), at_each_point(it_.after, true)});
    for (const Slab& slab : slabs_) {
      body = with_buffer(slab.name + ".next", slab.value.type(), shares(), body, MemoryType::Register);
      body = with_buffer(slab.name, slab.value.type(), each_, body, MemoryType::Register);
    }
    for (const auto& [buffer, type] : it_.totals) {
      body = with_buffer(buffer, type, each_ * each_, body, MemoryType::Register);
      if (in_blocks) body = with_buffer(buffer + ".aside", type, each_ * each_, body, MemoryType::Register);
    }
    return kernel_.launch(at_point(outer_, kernel_.block(2), body));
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

  Expr place_of(int axis, const Expr& in_tile) const { return kernel_.block(axis) * tile_ + in_tile; }

  std::map<std::string, Expr> point(int column, int row) const {
    return {{axes_[0].name, min(place_of(0, place_in_tile(0, column)), axes_[0].extent - 1)},
            {axes_[1].name, min(place_of(1, place_in_tile(1, row)), axes_[1].extent - 1)}};
  }

  Stmt at_each_point(const Stmt& statement, bool only_within) const {
    std::vector<Stmt> all;
    for (int i = 0; i < each_ * each_; ++i) {
      const int column = i % each_, row = i / each_;
      const Stmt one = ir::substitute(point(column, row), it_.with_totals_at(statement, "", i));
      const Expr is_within = place_of(0, place_in_tile(0, column)) < axes_[0].extent &&
                             place_of(1, place_in_tile(1, row)) < axes_[1].extent;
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
        if (adds) all.push_back(set_element(buffer + to, i, element(buffer + to, type, i) + element(buffer + from, type, i)));
        all.push_back(set_element(buffer + from, i, ir::make_zero(type)));
      }
    }
    return in_order(all);
  }

  // Neighbouring threads take neighbours in memory.
  Stmt for_each_share(const std::function<Stmt(const Slab&, int, const Expr&, const Expr&)>& each) const {
    std::vector<Stmt> all;
    for (const Slab& slab : slabs_) {
      const std::vector<Touch> touches = touches_of(ir::Evaluate::make(slab.value));
      const bool lies_along_steps =
          cost_along(touches, it_.steps.loops[0].name) < cost_along(touches, axes_[slab.axis].name);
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
      const Loop& axis = axes_[slab.axis];
      const Expr value = ir::substitute(axis.name, min(place_of(slab.axis, place), axis.extent - 1), slab.value);
      return at_point(it_.steps.loops, min(first + depth, steps_ - 1), set_element(slab.name + ".next", i, value));
    });
  }

  Stmt step(const Expr& first, const Expr& depth) const {
    std::vector<Stmt> work;
    for (const Slab& slab : slabs_) {
      const int lanes = is_cuda(plan_) ? kRun : 1;
      for (int i = 0; i < each_; i += lanes) {
        const auto run = [&](const Expr& base) { return lanes == 1 ? base : ir::Ramp::make(base, 1, lanes); };
        const Expr word = slab.first_word + depth * (tile_ + kRun) + place_in_tile(slab.axis, i);
        work.push_back(set_element(slab.name, run(i), kernel_.shared(slab.value.type(), run(word))));
      }
    }
    for (int i = 0; i < each_ * each_; ++i) {
      std::map<std::string, Expr> values = point(i % each_, i / each_);
      for (const Slab& slab : slabs_)
        values[slab.name] = element(slab.name, slab.value.type(), slab.axis == 0 ? i % each_ : i / each_);
      work.push_back(ir::substitute(values, it_.with_totals_at(it_.steps.body, "", i)));
    }
    return at_point(it_.steps.loops, first + depth, in_order(work));
  }

  const Contraction& it_;
  const Plan& plan_;
  Kernel kernel_;
  Loop axes_[2];
  std::vector<Loop> outer_;
  std::vector<Slab> slabs_;
  int each_, side_ = 1, tile_;
  Expr steps_;
};

}  // namespace

Stmt in_shared_tiles(const Nest& nest, const Contraction& contraction, Plan& plan) {
  constexpr float kFewestLargeTiles = 240;
  const SharedTiles small(nest, contraction, 1, plan);
  const auto words = [](const SharedTiles& tiles) { return std::to_string(tiles.tile()) + " x " + std::to_string(tiles.tile()); };
  const std::string& loop = contraction.steps.loops[0].name;
  plan.note_loop(loop, "a contraction, in tiles of " + words(small) + " through shared memory");
  Stmt result = small.launch(contraction.is_float_sum);
  if (!is_cuda(plan) || contraction.totals.size() > 1 || contraction.of_columns.size() + contraction.of_rows.size() > 2)
    return result;
  const SharedTiles large(nest, contraction, 2, plan);
  plan.note_loop(loop, "tiles of " + words(large) + " where they fill the GPU");
  const auto area = static_cast<float>(large.tile() * large.tile());
  return when(nest.points() >= kFewestLargeTiles * area &&
                  min(nest.loops[0].extent, nest.loops[contraction.down].extent) > small.tile() &&
                  count_of(contraction.steps.loops) <= contract::kDeepestPlainSum,
              large.launch(false), result);
}

}  // namespace autokernel::schedules::nests
