// With few rows, the work is to read the weights. A block has few columns, and its warps share K
// out. Each thread loads 16 bytes at a time. Tensor cores add along K in any order, so those
// become the thread's own fragments, and it loads the inputs that go with them.
#include "schedules/ops/block_tiles.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/ptx_math.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::MemoryType;
using Halide::Var;

constexpr int kVectorBytes = 16, kInputLanes = 8;

class StreamedBlocks final : public BlockTiles {
 public:
  using BlockTiles::BlockTiles;

  Func product(const Halide::ImageParam& input, const Halide::ImageParam& bytes,
               const Terms& terms) override {
    any_strides({input, bytes});
    whole_vectors(input, 0, kInputLanes);
    whole_vectors(bytes, 0, kVectorBytes);
    const int depth = tuning_.tile_depth, rows = tuning_.tile_rows, columns = tuning_.tile_columns;
    // The number along K of a thread's vector of weights, where each warp has `count` of y.
    const auto vector = [&](int count) {
      return ((step_ * warps() + y_ / count) * parts() + part_) * kQuad + place_;
    };
    const std::vector<Var> own{x_, place_, part_, y_, step_, tile_};
    const Expr column = tile_ * columns + y_ % columns, k = vector(rows) * run() + x_;
    bytes_(own) = bytes(min(vector(columns) * kVectorBytes, bytes.width() - kVectorBytes) + x_,
                        min(column, bytes.height() - 1));
    terms_(own) = word_of(terms(vector(columns) * run() / kRun, column));
    runs_(own) = branch(k / kInputLanes * kInputLanes < input.width(),
                        input(unsafe_promise_clamped(k, 0, input.width() - 1),
                              min(tile_ * rows + y_ % rows, input.height() - 1)),
                        Halide::cast<uint16_t>(0));

    const Expr in_run = x_ / 8 % (run() / 2) * 2 + x_ % 2;
    const auto held = [&](const Func& func, const Expr& element) -> Expr {
      return func(element, place_in_quad(x_), x_ / (kQuad * run()), y_, step_, tile_);
    };
    weights_(x_, y_, step_, tile_) =
        unpacked(held(bytes_, bits_ == 4 ? x_ / 8 % (run() / 2) : in_run), held(terms_, 0));
    inputs_(x_, y_, step_, tile_) = held(runs_, in_run);

    const Var down("down"), across("across");
    k_ = Halide::RDom(0, depth, 0, (input.width() - 1) / (depth * warps()) + 1, "k");
    sums_(x_, y_, down, across) +=
        element_.widened(weights_(k_.x, y_, k_.y, across), target_) *
        element_.widened(inputs_(k_.x, y_ / columns * rows + x_, k_.y, down), target_);
    shares_(x_, y_, down, across) = sums_(x_, y_, down, across);
    Expr total = 0.0F;
    for (int warp = 0; warp < warps(); ++warp)
      total += shares_(x_ % rows, warp * columns + y_ % columns, x_ / rows, y_ / columns);
    total_(x_, y_) = total;
    return total_;
  }

  void apply(const Halide::Pipeline& pipeline, const Func& output, const Tables& tables) override {
    const int depth = tuning_.tile_depth, rows = tuning_.tile_rows, columns = tuning_.tile_columns;
    const MatrixTile tile{false, warps() * columns, rows, columns, rows};
    const MatrixTile of_a = fragments_of_a(tile, depth), of_b = fragments_of_b(tile, depth);
    const std::vector<Var> at = output.args();
    const Var column("own_column"), row("own_row"), line("line");
    Func(output)
        .tile(at[0], at[1], column, row, columns, rows, Halide::TailStrategy::GuardWithIf)
        .split(row, row, line, std::min(tile.threads() / columns, rows))
        .fuse(column, line, thread_)
        .reorder(row, thread_, at[1], at[0])
        .gpu_threads(thread_)
        .gpu_blocks(at[1], at[0])
        .never_partition_all();
    for (Func func : {shares_, sums_})
      single_point(func.compute_at(output, at[1]).bound(x_, 0, rows).bound(y_, 0, tile.rows), 2);
    hold_as_fragments(shares_.store_in(MemoryType::GPUShared).bound_storage(x_, rows + 2), x_, y_,
                      thread_, tile);
    leave_to_matrix_instructions(sums_.store_in(MemoryType::Register), x_, y_, thread_, tile);
    leave_to_matrix_instructions(sums_.update(), x_, y_, thread_, tile, {k_.x, k_.y});

    load_for_quads(bytes_, kVectorBytes, kVectorBytes, of_a);
    load_for_quads(terms_, 1, 1, of_a);
    load_for_quads(runs_, run(), kInputLanes, of_b);
    for (const auto& [func, layout] : {std::pair(weights_, of_a), {inputs_, of_b}}) {
      single_point(func, 2);
      hold_as_fragments(in_step(func, depth, layout), x_, y_, thread_, layout);
    }

    const std::string step = k_.y.name();
    let_warps_run_apart(pipeline, step);
    use_matrix_instructions(pipeline,
                            {tile,
                             element_,
                             sums_.name(),
                             {weights_.name(), true, true},
                             {inputs_.name(), true, true},
                             depth},
                            step, target_);
    keep_in_fragments(pipeline, {bytes_.name(), terms_.name(), runs_.name()}, step);
    round_in_pairs(pipeline);
    version_loop_for_case(pipeline, step, {{tables.has_zero_points, 0}});
    take_branches(pipeline);
    keep_blocks_resident(pipeline, step, tuning_.resident_blocks, target_);
  }

 private:
  int warps() const { return tuning_.group_size / 32; }
  int run() const { return kVectorBytes * 8 / bits_; }                // The weights in a vector.
  int parts() const { return tuning_.tile_depth / (kQuad * run()); }  // A row's, in a step.

  Func in_step(Func func, int width, const MatrixTile& layout) const {
    return func.compute_at(sums_, k_.y)
        .store_in(MemoryType::Register)
        .bound(x_, 0, width)
        .bound(y_, 0, layout.rows);
  }

  void load_for_quads(Func func, int width, int lanes, const MatrixTile& layout) const {
    const Var lane("lane");
    in_step(func, width, layout).bound(place_, 0, kQuad).bound(part_, 0, parts());
    single_point(func, 4);
    func.split(x_, x_, lane, lanes).reorder(lane, x_, part_, place_).unroll(x_).unroll(part_);
    if (lanes > 1) func.vectorize(lane);
    hold_for_quads(func, place_, y_, thread_, layout);
  }

  Var place_{"place"}, tile_{"tile"};
  Func runs_{"input_runs"}, shares_{"shares"};
};

}  // namespace

std::unique_ptr<BlockTiles> streamed_blocks(const GemmTuning& tuning, const Element& element,
                                            int bits, const Halide::Target& target) {
  return std::make_unique<StreamedBlocks>(tuning, element, bits, target);
}

}  // namespace autokernel::schedules
