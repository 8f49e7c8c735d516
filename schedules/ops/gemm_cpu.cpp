// A task works through its part of C in blocks. A block of B is packed to stay in the second-level
// cache, a strip of A stays in the first, and a tile of sums in registers. K's last block is summed
// apart from the earlier ones, so that each tile goes from its registers straight to C.
#include <numeric>

#include "schedules/ops/gemm.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/long_sums.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/registers.h"
#include "schedules/passes/row_starts.h"
#include "schedules/passes/tile_versions.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::Pipeline;
using Halide::RDom;
using Halide::RVar;
using Halide::Target;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;

// docs/ops.md promises less than 2 MB for each thread.
constexpr int kMostScratchFloats = 470000;

// The steps of K between two rounds of prefetches.
constexpr int kRun = 32;
constexpr int kUnrolledSteps = 4;

// A deeper sum is carried after each period, which costs a pass over the block of C.
using contract::kDeepestPlainSum;
constexpr int kCarryDepth = 2048;

// A block of B fills half of a small second-level cache.
GemmTuning with_defaults(GemmTuning tuning, const Target& target) {
  const int lanes = target.natural_vector_size<float>();
  const bool roomy = has_32_registers(target);
  // Eight rows are one strip where they fit, and else two of four.
  if (tuning.tile_rows == 8 && tuning.tile_columns == 0) {
    tuning.tile_rows = roomy ? 8 : 4;
    tuning.tile_columns = (roomy || lanes == 8 ? 3 : 2) * lanes;
  }
  if (tuning.tile_columns == 0) tuning.tile_columns = register_tile(target).columns;
  if (tuning.tile_rows == 0) tuning.tile_rows = register_tile(target).rows;
  // Weights need no packing to repay, so deep and narrow blocks can spare them a second pass.
  if (tuning.packed && tuning.tile_depth == 0) tuning.tile_depth = 512;
  if (tuning.tile_depth == 0) tuning.tile_depth = 256;
  if (tuning.block_columns == 0) tuning.block_columns = 256;
  // The sums of a block of C get the scratch that B's leaves.
  const int rows = kMostScratchFloats / (tuning.block_columns + 2 * kPanelWidth) -
                   (tuning.packed || tuning.direct == "ab" ? 0 : tuning.tile_depth + 1);
  if (rows < 20 * tuning.tile_rows) throw std::runtime_error("a block of B takes too much scratch");
  tuning.block_rows = std::min(rows, tuning.block_rows > 0 ? tuning.block_rows : 1080);
  return tuning;
}

// The operands and the loops of one part of K.
struct Part {
  explicit Part(const std::string& part) : name(part), sums(part), step(part + "_step") {}

  std::string name;
  Func a;
  Func b;
  Func panels;  // Undefined if B is read as it comes.
  Func sums;
  RVar step;
};

class CpuTiles final : public GemmSchedule {
 public:
  CpuTiles(const GemmBuffers& buffers, const GemmTuning& tuning, const Target& target)
      : GemmSchedule(buffers, target),
        tuning_(with_defaults(tuning, target)),
        depth_(tuning.sliced ? buffers.depth / max(buffers.slices, 1) : buffers.depth),
        earlier_blocks_(max(depth_ - 1, 0) / tuning_.tile_depth),
        block_depth_(min(share_of(depth_, earlier_blocks_ + 1, kRun), tuning_.tile_depth)) {
    if (!tuning.direct.empty()) buffers_.a.dim(0).set_stride(1);
    if (tuning.packed || tuning.direct == "ab") buffers_.b.dim(0).set_stride(1);
    if (tuning.direct == "ab") buffers_.b.dim(0).set_extent(buffers_.b.width() / lanes() * lanes());
    if (tuning.sliced) slices_ = max(buffers.slices, 1);
    read_operands(earlier_);
    read_operands(last_);
    a_ = last_.a;
    b_ = last_.b;
  }

  Func sum(const Expr& term, const std::vector<Var>& whole) override {
    const auto term_at = [&](const Expr& k, const Part& part) {
      const Expr moved =
          ir::substitute(k_.x.name(), tuning_.sliced ? slice_ * depth_ + k : k, term);
      return replace_nodes<ir::Call>(moved, [&](const ir::Call* call) -> Expr {
        if (call->name == a_.name()) return part.a(call->args);
        return call->name == b_.name() ? part.b(call->args) : Expr(call);
      });
    };
    std::vector<Var> at = whole;
    if (tuning_.sliced) at.push_back(slice_);
    const Expr done = earlier_blocks_ * block_depth_;
    const RDom blocks(0, block_depth_, 0, earlier_blocks_, "blocks");
    const RDom rest(0, clamp(depth_ - done, 0, tuning_.tile_depth), "rest");
    earlier_.sums(at) += term_at(blocks.y * block_depth_ + blocks.x, earlier_);
    last_.sums(at) = branch(earlier_blocks_ > 0, earlier_.sums(at), 0.0F);
    last_.sums(at) += term_at(done + rest.x, last_);
    earlier_.sums.update().rename(blocks.x, earlier_.step).rename(blocks.y, k_block_);
    last_.sums.update().rename(rest.x, last_.step);
    if (!tuning_.sliced) return last_.sums;
    slice_sums_(at) = last_.sums(at);
    return sum_of_parts(whole, slice_sums_, slices_);
  }

  void arrange(const Pipeline& pipeline, GemmStages stages) override {
    const Halide::OutputImageParam c = stages.output.output_buffer();
    if (tuning_.sliced) {
      add_slices_in_tasks(pipeline, stages);
      stages.output = slice_sums_.compute_root();
      stages.usual = {{}};
    }
    cut_into_tiles(stages, c);
    sum_earlier_blocks(pipeline, stages.output);
    if (tuning_.tile_rows > 1) full_height_apart(pipeline, tile_.name());
    sum_last_block(pipeline, stages.output);
    // One row is bound by memory, and the processor follows its few long runs by itself.
    if (tuning_.tile_rows > 1) {
      version_for_cases(pipeline,
                        {last_.sums.name(), row_.name(), column_.name(), tuning_.tile_rows,
                         tuning_.tile_columns, lanes()},
                        stages.usual);
      if (streams_weights()) {
        prefetch_along_panels(pipeline);
      } else {
        prefetch_what_follows(pipeline, c.width());
      }
    }
    const bool runs_models =
        tuning_.packed && (!tuning_.direct.empty() || streams_weights()) && tuning_.tile_rows > 1;
    const RowVectors rows{row_.name(), column_.name(), 1, lanes()};
    if (runs_models) {
      finish_rows(pipeline, rows, tuning_.tile_columns, stages.frequent, target_);
    } else if (has_masks(target_) && !tuning_.direct.empty() && tuning_.tile_rows > 1 &&
               !tuning_.sliced) {
      finish_rows(pipeline, rows, tuning_.tile_columns, {stages.usual[0]}, target_);
    }
    vectorize_where_dense(pipeline, column_.name(), with_best_tail(lanes(), target_));
    carry_long_sums(pipeline, {earlier_.sums.name(), k_block_.name(), k_block_.name(),
                               std::max(kCarryDepth / tuning_.tile_depth, 1),
                               buffers_.depth > kDeepestPlainSum, false, lanes()});
    const std::vector<Var> at = stages.output.args();
    std::vector<Var> tasks{task_column_, task_row_};
    tasks.insert(tasks.end(), at.begin() + 2, at.end());
    parallel_tasks(pipeline, stages.output, tasks);
  }

 private:
  int lanes() const { return target_.natural_vector_size<float>(); }

  // Tiles that are one vector and one panel wide read the weights as one steady run.
  bool streams_weights() const {
    return tuning_.packed && tuning_.tile_columns == kPanelWidth && lanes() == kPanelWidth;
  }

  // A block starts on a panel, so its tiles are a multiple of this.
  int tiles_in_panels() const {
    return tuning_.direct == "ab" ? 1 : kPanelWidth / std::gcd(tuning_.tile_columns, kPanelWidth);
  }

  int most_tiles() const {
    return std::max(tuning_.block_columns / tuning_.tile_columns / tiles_in_panels(), 1) *
           tiles_in_panels();
  }

  void read_operands(Part& part) const {
    const std::vector<Var> at = coordinates(4);
    const Expr within = at[0] % kPanelWidth;
    const Expr panel = at[0] / kPanelWidth;
    part.a = operand(buffers_.a, 0, {}, {});
    part.b = Func(part.name + "_b");
    const auto packed = [&](const Expr& column, const Expr& which) {
      const Expr last = buffers_.b.dim(1).extent() - 1;
      return buffers_.types.b.widened(buffers_.b(at[1] * kPanelWidth + column, min(which, last)),
                                      target_);
    };
    // Narrow weights that several strips will read are widened once.
    if (tuning_.packed &&
        (buffers_.types.b.type.bits() == 32 || tuning_.tile_rows == 1 || streams_weights())) {
      part.b(at) = packed(within, panel);
    } else if (tuning_.packed) {
      part.panels = Func(part.name + "_panels");
      part.panels(at[0], at[1], at[2]) = packed(at[0], at[2]);
      part.b(at) = part.panels(within, at[1], panel);
    } else if (tuning_.direct == "ab") {
      part.b(at) =
          buffers_.b(clamp_vector(at[0], buffers_.b.width(), lanes()), at[1], at[2], at[3]);
    } else {
      part.panels =
          in_panels(operand(buffers_.b, 1, {}, {true}), kPanelWidth, part.name + "_panels");
      part.b(at) = part.panels(within, at[1], panel, at[2], at[3]);
    }
  }

  void add_slices_in_tasks(Pipeline pipeline, GemmStages& stages) const {
    pipeline.add_requirement(depth_ * slices_ == buffers_.depth, "the slices are not equal");
    const std::vector<Var> at = stages.output.args();
    const Var element("finished_element");
    stages.output.split(at[0], at[0], element, 1024, kGuard).never_partition_all();
    for (const Var& loop : at) stages.output.parallel(loop);
    stages.product.compute_at(stages.output, at[0]).rename(at[0], element);
    stages.product.update().reorder(at[0], stages.product.rvars()[0]).rename(at[0], element);
    vectorize_where_dense(pipeline, element.name(), {lanes()});
  }

  // Blocks are of even size, because a thin last one would be slow.
  void cut_into_tiles(GemmStages& stages, const Halide::OutputImageParam& c) {
    const std::vector<Var> at = stages.output.args();
    const auto evenly = [](const Expr& extent, const Expr& most, int whole) {
      return share_of(extent, (extent - 1) / max(most, 1) + 1, whole);
    };
    task_tiles_ = share_of((c.width() - 1) / tuning_.tile_columns + 1, stages.column_tasks,
                           tiles_in_panels());
    task_strips_ = share_of((c.height() - 1) / tuning_.tile_rows + 1, stages.row_tasks, 1);
    const int fewest = std::max(64 / tuning_.tile_columns, 2);
    const Expr most = tuning_.packed && tuning_.tile_rows > 1 && !streams_weights()
                          ? min(fewest * tuning_.tile_depth / max(block_depth_, 1), most_tiles())
                          : most_tiles();
    block_tiles_ = min(evenly(task_tiles_, most, tiles_in_panels()), most_tiles());
    block_strips_ = evenly(task_strips_, tuning_.block_rows / tuning_.tile_rows, 1);
    stages.output.split(at[0], tile_, column_, tuning_.tile_columns, kGuard)
        .split(tile_, task_column_, tile_, task_tiles_, kGuard)
        .split(tile_, block_column_, tile_, block_tiles_, kGuard)
        .split(at[1], strip_, row_, tuning_.tile_rows, kGuard)
        .split(strip_, task_row_, strip_, task_strips_, kGuard)
        .split(strip_, block_row_, strip_, block_strips_, kGuard)
        .reorder(column_, row_, tile_, strip_, block_column_, block_row_, task_column_, task_row_)
        .never_partition_all();
  }

  Expr block_width() const { return block_tiles_ * tuning_.tile_columns; }

  // `rows` runs over a tile's rows, and the Func's first variable is left to run over tiles.
  void unroll_tile(Halide::Stage stage, const Var& columns, const Var& rows) const {
    stage.split(columns, columns, vector_, tuning_.tile_columns, Halide::TailStrategy::RoundUp)
        .split(vector_, vector_, lane_, lanes())
        .reorder(lane_, vector_, rows, columns)
        .vectorize(lane_)
        .unroll(vector_)
        .unroll(rows)
        .never_partition_all();
  }

  void sum_in_registers(const Pipeline& pipeline, Part& part) const {
    part.sums.align_bounds(part.sums.args()[0], tuning_.tile_columns);
    one_version_per_height(pipeline, part.step.name());
    accumulate_in_registers(pipeline, part.sums.name(), part.step.name());
    if (tuning_.direct == "ab" || tuning_.tile_rows == 1)
      fix_row_starts(pipeline, part.step.name());
    if (!part.panels.defined()) return;
    if (tuning_.packed) {
      const Var column = part.panels.args()[0];
      part.panels.bound(column, 0, kPanelWidth).vectorize(column).never_partition_all();
    } else {
      fill_panels(pipeline, part.panels, buffers_.b, target_);
    }
    // A constant pitch, off a power of two, gives a tile one pointer and spreads the cache sets.
    part.panels.bound_storage(part.panels.args()[1], tuning_.tile_depth + 1);
  }

  void sum_earlier_blocks(const Pipeline& pipeline, const Func& output) {
    Func sums = earlier_.sums;
    const std::vector<Var> at = sums.args();
    sums.compute_at(output, block_column_).vectorize(at[0], lanes(), Halide::TailStrategy::RoundUp);
    sums.bound_storage(at[0], most_tiles() * tuning_.tile_columns + kPanelWidth);
    sums.update().split(at[1], earlier_strip_, tile_row_, tuning_.tile_rows, kGuard);
    unroll_tile(sums.update(), at[0], tile_row_);
    sums.update().reorder(lane_, vector_, tile_row_, earlier_.step, at[0], earlier_strip_,
                          k_block_);
    sum_in_registers(pipeline, earlier_);
    start_sums_in_registers(pipeline, sums.name(), k_block_.name());
    if (earlier_.panels.defined()) earlier_.panels.compute_at(sums, k_block_);
    stage_a(pipeline, earlier_, {sums, earlier_strip_});
  }

  void sum_last_block(const Pipeline& pipeline, const Func& output) {
    Func sums = last_.sums;
    const std::vector<Var> at = sums.args();
    single_point(sums, 2);
    sums.compute_at(output, tile_)
        .store_in(Halide::MemoryType::Register)
        .bound_extent(at[0], tuning_.tile_columns)
        .bound_storage(at[1], tuning_.tile_rows);
    unroll_tile(sums, at[0], at[1]);
    unroll_tile(sums.update(), at[0], at[1]);
    sums.update().reorder(lane_, vector_, at[1], last_.step, at[0]);
    sum_in_registers(pipeline, last_);
    if (last_.panels.defined()) last_.panels.compute_at(output, block_column_);
    stage_a(pipeline, last_, {output, strip_});
  }

  void stage_a(const Pipeline& pipeline, Part& part, const Halide::LoopLevel& strip) const {
    if (!tuning_.direct.empty()) return;
    const std::vector<Var> at = part.a.args();
    const Var element(part.name + "_element");
    part.a.compute_at(strip).bound_storage(at[0], tuning_.tile_depth + 16).never_partition_all();
    part.a.specialize(buffers_.a.dim(0).stride() != 1).reorder(at[1], at[0]);
    part.a.rename(at[0], element);
    DenseVectors vectors;
    vectors.lanes = lanes();
    vectors.overlap_tail = true;
    vectorize_where_dense(pipeline, element.name(), vectors);
  }

  // A rectangle of an operand, in rows along whichever axis is dense.
  Region rectangle(const Halide::ImageParam& buffer, const Expr& x, const Expr& y,
                   const Expr& width, const Expr& height) const {
    const Expr across = stride_of(buffer, 0), down = stride_of(buffer, 1);
    return {buffer, batch_start(buffer, last_.sums.args()) + x * across + y * down,
            select(across == 1, height, down == 1, width, 0), select(across == 1, down, across),
            select(across == 1, width, height)};
  }

  Region block_of_b(const Expr& column, const Expr& k) const {
    if (!tuning_.packed) return rectangle(buffers_.b, column, k, block_width(), block_depth_);
    const Expr panel = stride_of(buffers_.b, 1);
    return {buffers_.b, column / kPanelWidth * panel + k * kPanelWidth, block_width() / kPanelWidth,
            panel, block_depth_ * kPanelWidth};
  }

  void prefetch_along_panels(const Pipeline& pipeline) const {
    for (const Part* part : {&earlier_, &last_}) {
      prefetch_ahead(pipeline, buffers_.b.name(), part->step.name(), kRun, Cache::kFirst);
      split_into_runs(pipeline, part->step.name(), part->name + "_run", kRun, kUnrolledSteps);
    }
  }

  // The next strip of A and the next block of B arrive while the tiles multiply.
  void prefetch_what_follows(const Pipeline& pipeline, const Expr& width) const {
    const Expr first_strip =
        index_of(task_row_.name()) * task_strips_ + index_of(block_row_.name()) * block_strips_;
    const Expr column = (index_of(task_column_.name()) * task_tiles_ +
                         index_of(block_column_.name()) * block_tiles_) *
                        tuning_.tile_columns;
    // A wide tile uses weights so fast that a whole run's prefetches would be a burst.
    const int run = tuning_.packed && tuning_.tile_columns >= 64 ? kRun / 2 : kRun;
    const auto during = [&](const Part& part, const Var& strip, const Expr& k,
                            const std::string& block, const Region& next_b) {
      const std::string runs = part.name + "_run";
      const Expr next_row = (first_strip + index_of(strip.name()) + 1) * tuning_.tile_rows;
      // With B's rows far apart, LLVM reorders unrolled steps and runs out of registers.
      split_into_runs(pipeline, part.step.name(), runs, run,
                      tuning_.direct == "ab" ? 1 : kUnrolledSteps);
      prefetch_during(pipeline, rectangle(buffers_.a, k, next_row, block_depth_, tuning_.tile_rows),
                      strip.name(), runs);
      prefetch_during(pipeline, next_b, block, runs);
    };
    const Expr first_k = tuning_.sliced ? index_of(slice_.name()) * depth_ : 0;
    const Expr k = first_k + index_of(k_block_.name()) * block_depth_;
    during(earlier_, earlier_strip_, k, k_block_.name(), block_of_b(column, k + block_depth_));
    Region beside = block_of_b(column + block_width(), first_k);
    beside.rows = select(column + block_width() < width, beside.rows, 0);
    during(last_, strip_, first_k + earlier_blocks_ * block_depth_, block_column_.name(), beside);
  }

  GemmTuning tuning_;
  Expr depth_;  // Of one slice.
  Expr earlier_blocks_;
  Expr block_depth_;
  Expr task_tiles_, task_strips_, block_tiles_, block_strips_;
  Part earlier_{"earlier"};
  Part last_{"last"};
  Var task_column_{"task_column"}, task_row_{"task_row"};
  Var block_column_{"block_column"}, block_row_{"block_row"};
  Var strip_{"strip"}, earlier_strip_{"earlier_strip"}, tile_{"tile"};
  Var column_{"column"}, row_{"row"};
  Var tile_row_{"tile_row"}, vector_{"vector"}, lane_{"lane"};
  RVar k_block_{"k_block"};
};

}  // namespace

Expr batch_start(const Halide::ImageParam& buffer, const std::vector<Var>& at) {
  return index_of(at[2].name()) * stride_of(buffer, 2) +
         index_of(at[3].name()) * stride_of(buffer, 3);
}

void finish_rows(const Pipeline& pipeline, RowVectors rows, int tile_columns,
                 const std::vector<Case>& cases, const Target& target) {
  // On Arm, the cases' constants and pointers push the sums' out of their registers. There, a whole
  // row of a tile shares the epilogue's branches.
  if (target.arch == Target::ARM)
    return vectorize_where_dense(pipeline, rows.column, {tile_columns});
  rows.masked_tail = has_masks(target);
  version_rows_for_cases(pipeline, rows, cases);
}

std::unique_ptr<GemmSchedule> cpu_tiles(const GemmBuffers& buffers, const GemmTuning& tuning,
                                        const Target& target) {
  return std::make_unique<CpuTiles>(buffers, tuning, target);
}

}  // namespace autokernel::schedules
