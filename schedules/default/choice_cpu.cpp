// Chooses each nest's form.
#include "schedules/default/channels.h"
#include "schedules/default/cpu.h"
#include "schedules/default/interior.h"
#include "schedules/default/preamble.h"
#include "schedules/default/totals.h"
#include "schedules/default/transposition.h"
#include "schedules/passes/byte_triples.h"
#include "schedules/passes/parallel_loops.h"
#include "schedules/tiling.h"

namespace autokernel::schedules::nests {
namespace {

constexpr int kRowsTogether = 4;
constexpr int kColumns = 256;  // A task has whole multiples of so many, which are whole vectors.

class CpuChooser {
 public:
  explicit CpuChooser(Plan& plan) : plan_(plan) {}

  // `may_split` says that no task has begun yet.
  Stmt lower(const Stmt& statement, bool may_split) {
    return replace_outermost_loops(statement, [&](const ir::For* loop) {
      const Role& role = plan_.role_of(loop->name);
      const bool is_task = loop->for_type == ir::ForType::Parallel;
      if (is_task || role.kind == Role::kOther)
        return with_bounds(loop, 0, loop->extent, lower(loop->body, may_split && !is_task));
      const Nest nest = nest_at(loop, plan_);
      return role.kind == Role::kAxis ? lower_points(nest, may_split)
                                      : lower_terms(nest, may_split);
    });
  }

  Channels channels;

 private:
  using Form = std::function<Stmt(const Nest&, bool may_split)>;

  Stmt lower_terms(const Nest& nest, bool may_split) {
    const LowerNest serial = [&](const Nest& part) {
      Stmt result = scanned(part, plan_);
      if (!result.defined() && is_along(part)) result = reduced_in_vectors(part, plan_);
      if (result.defined()) return result;
      result = lower(part.body, false);
      for (const Loop& loop : part.loops) {
        result = summed_in_blocks(loop, result, plan_, [](const Loop& some, const Stmt& body) {
          return Nest{{some}, body}.statement();
        });
      }
      return result;
    };
    if (plan_.has_open_strides) return serial(nest);
    Stmt result = counted_in_copies(nest, may_split, plan_);
    if (!result.defined() && may_split && is_long(nest.statement()))
      result = split_over_threads(nest, plan_, serial);
    return result.defined() ? result : serial(nest);
  }

  bool is_along(const Nest& reduction) {
    const Loop& loop = reduction.loops[0];
    if (plan_.has_open_strides) return pays_at_any_stride(reduction);
    const Stmt body = Interior(loop, reduction.body).body;
    const std::vector<Touch> touches = touches_of(body);
    channels.notice_picked(touches, loop.name);
    return vectors_pay(body, loop.name);
  }

  static bool pays_at_any_stride(const Nest& nest) {
    constexpr int kLibraryCall = 16;
    const std::vector<Touch> touches = touches_of(nest.body);
    return loops_in(nest.body).empty() &&
           (operations_in(nest.body) >= kLibraryCall ||
            std::none_of(touches.begin(), touches.end(),
                         [](const Touch& touch) { return touch.parameter.defined(); }));
  }

  bool has_loop(const Stmt& body, const std::function<bool(const Role&)>& is_wanted) const {
    const std::vector<const ir::For*> loops = loops_in(body);
    return std::any_of(loops.begin(), loops.end(),
                       [&](const ir::For* loop) { return is_wanted(plan_.role_of(loop->name)); });
  }

  bool is_long(const Stmt& body) const {
    return has_loop(body, [](const Role& role) {
      return role.is_long && role.reducer && role.kind == Role::kReduction;
    });
  }

  // Tasks of whole rows, unless they would be few and long, and `form` can split those.
  Stmt spread(const Nest& nest, const std::vector<int>& tile, bool may_split, bool splits_rows,
              const Form& form) {
    constexpr float kFewTasks = 16, kLongTask = 1 << 18;
    if (!may_split) return form(nest, false);
    Stmt tasks = as_tasks(nest, tile, plan_, [&](const Nest& part) { return form(part, false); });
    if (!splits_rows) return tasks;
    Expr count = 1.0F;
    for (size_t i = 0; i < nest.loops.size(); ++i)
      count *= Halide::cast<float>(parts_for(nest.loops[i].extent, i < tile.size() ? tile[i] : 1));
    return when(count < kFewTasks && nest.points() * work_of(nest.body, nest) >= count * kLongTask,
                form(nest, true), tasks);
  }

  Stmt lower_points(const Nest& nest, bool may_split) {
    if (plan_.has_open_strides) {
      if (!pays_at_any_stride(nest)) return row_by_row(nest, may_split);
      return spread(nest, {kColumns}, may_split, false,
                    [&](const Nest& part, bool) { return row_in_vectors(part); });
    }
    bool has_row_buffer = false;
    for_each_node<ir::Allocate>(nest.body, [&](const ir::Allocate* op) {
      has_row_buffer |= op->constant_allocation_size() == 0;
    });
    if (has_row_buffer || has_loop(nest.body, [](const Role& role) {
          return role.kind == Role::kAxis || role.kind == Role::kOther;
        })) {
      return row_by_row(nest, may_split);
    }
    if (loops_in(nest.body).empty()) return side_by_side(nest, may_split);
    const std::optional<Contraction> contraction = Contraction::of(nest, plan_);
    Stmt plain = reduce_points(nest, may_split);
    if (!contraction || takes_dot_products(nest, *contraction)) return plain;
    const Expr pays = nest.loops[contraction->down].extent >= 2 * kRowsTogether &&
                      nest.loops[0].extent >= kRowsTogether;
    const LowerNest inner = [&](const Nest& part) { return side_by_side(part, false); };
    return when(pays, in_register_tiles(nest, *contraction, may_split, plan_, inner), plain);
  }

  // Narrow integers that lie along the sum are quicker as they are than widened in a panel.
  static bool takes_dot_products(const Nest& nest, const Contraction& contraction) {
    const std::vector<Touch> touches = hottest_touches(nest.body);
    return !contraction.is_float_sum &&
           std::all_of(touches.begin(), touches.end(), [&](const Touch& touch) {
             return touch.type.bits() <= 16 &&
                    touch.stride(contraction.steps.loops[0].name) <= Touch::kDense;
           });
  }

  Stmt row_by_row(const Nest& nest, bool may_split) {
    return spread(nest, {}, may_split, is_long(nest.body) && !plan_.has_open_strides,
                  [&](const Nest& rows, bool splits) {
                    if (splits || plan_.has_open_strides)
                      return Nest{rows.loops, lower(rows.body, splits)}.statement();
                    return in_phases(rows, plan_,
                                     [&](const Stmt& part) { return lower(part, false); });
                  });
  }

  static int cost_of(const Loop& loop, const Stmt& body) {
    return cost_along(hottest_touches(Interior(loop, body).body), loop.name);
  }

  // For a body with reductions: vectors run along its innermost loop, or across the points.
  Stmt reduce_points(Nest nest, bool may_split) {
    const std::vector<const ir::For*> inner = loops_in(nest.body);
    const ir::For* deepest = *std::find_if(inner.begin(), inner.end(), [](const ir::For* loop) {
      return loops_in(loop->body).empty();
    });
    const Role& role = plan_.role_of(deepest->name);
    const Loop terms{deepest->name, deepest->extent};
    const int along = cost_along(touches_of(Interior(terms, deepest->body).body), terms.name);
    const auto across = [&](size_t i) {
      const Stmt body =
          Interior(nest.loops[i], serial_loop(terms.name, 0, terms.extent, deepest->body)).body;
      return cost_along(touches_of(body), nest.loops[i].name);
    };
    size_t best = 0;
    for (size_t i = 1; i < nest.loops.size(); ++i) {
      if (across(i) + 8 < std::min(across(best), along)) best = i;
    }
    std::swap(nest.loops[0], nest.loops[best]);
    const bool is_windowed = !role.is_long && across(0) <= along + 2;
    if (along < across(0) && !is_windowed && (role.reducer || role.kind == Role::kScan))
      return along_rows(nest, deepest, may_split);
    if (role.kind == Role::kScatter && across(0) >= 12) return row_by_row(nest, may_split);

    const std::vector<Touch> touches = touches_of(deepest->body);
    const bool crosses_rows =
        role.is_long && std::any_of(touches.begin(), touches.end(), [&](const Touch& touch) {
          return touch.stride(terms.name) >= Touch::kFar &&
                 touch.stride(nest.loops[0].name) == Touch::kDense;
        });
    const Nest blocked{nest.loops, with_sums_in_blocks(nest.body, plan_)};
    if (!crosses_rows) return side_by_side(blocked, may_split);
    const int narrow = 4 * lanes_for(nest.body, plan_.target);
    return spread(nest, {kStreamedColumns}, may_split, is_long(nest.body),
                  [&](const Nest& part, bool splits) {
                    Stmt wide = streamed(part, splits, plan_);
                    if (splits) return wide;
                    const Stmt row =
                        in_vectors(part.loops[0], with_sums_in_blocks(part.body, plan_), plan_);
                    return when(part.loops[0].extent > narrow, wide,
                                Nest{part.loops, row}.without(0).statement());
                  });
  }

  // Several points run together if they share an operand, or if each step waits for the last.
  Stmt along_rows(const Nest& nest, const ir::For* deepest, bool may_split) {
    const Role& role = plan_.role_of(deepest->name);
    const std::vector<Touch> touches = touches_of(deepest->body);
    const bool is_serial =
        role.kind == Role::kScan &&
        !scans_in_vectors({deepest->name, deepest->extent}, deepest->body, plan_);
    std::vector<int> tile(nest.loops.size(), 1);
    int together = 1;
    for (size_t i = 0; i < tile.size() && together < kRowsTogether * kRowsTogether; ++i) {
      const bool shares = std::any_of(touches.begin(), touches.end(), [&](const Touch& touch) {
        return touch.stride(nest.loops[i].name) == Touch::kStill &&
               touch.stride(deepest->name) != Touch::kStill;
      });
      if ((!shares && !(is_serial && i == 0)) ||
          ir::expr_uses_var(deepest->extent, nest.loops[i].name) ||
          (together > 1 && !role.is_contraction)) {
        continue;
      }
      const int usual = together > 1 && !has_32_registers(plan_.target) ? 2 : kRowsTogether;
      together *= tile[i] = plan_.tuning.tile_rows > 0 ? plan_.tuning.tile_rows : usual;
    }
    if (together == 1) return row_by_row(nest, may_split);
    plan_.note_loop(deepest->name, std::to_string(together) + " rows at a time");
    const Stmt prepared = is_serial ? lower(nest.body, false) : nest.body;
    const std::function<Stmt(const Nest&, size_t)> in_tiles = [&](const Nest& part,
                                                                  size_t i) -> Stmt {
      if (i == 0) return is_serial ? part.body : lower(part.body, false);
      const Loop& loop = part.loops[i - 1];
      const int size = tile[i - 1];
      const auto around = [&](const Nest& some) {
        return Nest{{some.loops[i - 1]}, in_tiles(some, i - 1)}.statement();
      };
      if (size == 1) return around(part);
      Nest tiles = part;
      tiles.loops[i - 1].extent = loop.extent / size;
      tiles.body = jammed(part.body, loop.name, size,
                          [&](const Expr& row) { return loop.variable() * size + row; });
      const Expr done = loop.extent / size * size;
      return in_order({around(tiles), around(part.part(i - 1, done, loop.extent - done))});
    };
    return spread({nest.loops, prepared}, tile, may_split, is_long(nest.body),
                  [&](const Nest& part, bool splits) {
                    return splits ? Nest{part.loops, lower(part.body, true)}.statement()
                                  : in_tiles(part, part.loops.size());
                  });
  }

  Stmt side_by_side(const Nest& whole, bool may_split) {
    constexpr int kSquare = 64;
    Plan quiet = plan_;
    if (in_flat_vectors(whole, quiet).defined()) {
      const bool is_short = ir::is_const(whole.loops[0].extent);
      return spread(whole, {is_short ? 1 << 16 : kColumns}, may_split, false,
                    [&](const Nest& part, bool) {
                      const Stmt flat = in_flat_vectors(part, plan_);
                      return flat.defined() ? flat : row_in_vectors(part);
                    });
    }
    const Nest nest = with_channels_unrolled(whole);
    channels.notice(nest);
    std::vector<int> tile(nest.loops.size(), 1);
    const size_t other = transposed_loop(nest);
    tile[0] = other > 0 ? kSquare : kColumns;
    if (other > 0) tile[other] = kSquare;
    return spread(nest, tile, may_split, false, [&](const Nest& part, bool) {
      return other > 0 ? in_squares(part, other, plan_) : row_in_vectors(part);
    });
  }

  Stmt row_in_vectors(const Nest& nest) {
    return Nest{nest.loops, in_vectors(nest.loops[0], nest.body, plan_)}.without(0).statement();
  }

  Plan& plan_;
};

Stmt in_versions(const Stmt& work, const Preamble& preamble, const Layout& known, Plan& plan) {
  const auto lower = [&](const Layout& layout, CpuChooser& chooser) {
    const Stmt scalar = normalised(preamble.given(layout, work), plan);
    return chooser.lower(with_parallel_loops_collapsed(scalar), true);
  };
  CpuChooser usual(plan);
  Stmt result = lower(known, usual);
  for (const int count : usual.channels.counts()) {
    CpuChooser special(plan);
    Layout layout = usual.channels.layout_for(count);
    plan.note(usual.channels.first_buffer(),
              "a version for pixels of " + std::to_string(count) + " interleaved channels");
    const Expr applies = holds(layout);
    layout.insert(known.begin(), known.end());
    result = when(applies, lower(layout, special), result);
  }
  return result;
}

}  // namespace

Stmt lowered_for_cpu(const Stmt& pipeline, Plan& plan) {
  constexpr size_t kMostBroadcasts = 4;
  return with_work_replaced(pipeline, [&](const Stmt& work, const Preamble& preamble) {
    const Layout dense = dense_layout(work);
    plan.has_open_strides = !dense.empty();
    Stmt result = in_versions(work, preamble, {}, plan);
    plan.has_open_strides = false;
    const std::set<std::string> written = buffers_written(work);
    for (const auto& [stride, one] : dense) {
      const std::string buffer = stride.substr(0, stride.rfind(".stride"));
      if (!plan.is_elementwise || dense.size() > kMostBroadcasts || written.count(buffer) > 0)
        continue;
      Layout layout = dense;
      layout[stride] = 0;
      plan.note(buffer, "a version for when it is broadcast along rows");
      result = when(holds(layout), in_versions(work, preamble, layout, plan), result);
    }
    if (!dense.empty() && plan.tuning.expects_dense)
      result = when(holds(dense), in_versions(work, preamble, dense, plan), result);
    result = tidied(result);
    if (plan.target.has_feature(Halide::Target::AVX512)) result = with_whole_packs(result);
    const bool shuffles_bytes =
        plan.target.features_any_of({Halide::Target::SSE41, Halide::Target::AVX2});
    return shuffles_bytes ? with_byte_triples_shuffled(result) : result;
  });
}

}  // namespace autokernel::schedules::nests
