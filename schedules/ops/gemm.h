#pragma once

#include <functional>
#include <memory>

#include "schedules/contract.h"
#include "schedules/elements.h"
#include "schedules/layouts.h"
#include "schedules/passes/async_staging.h"
#include "schedules/passes/tile_versions.h"

namespace autokernel::schedules {

using contract::kPanelWidth;

// From "f16", which is for all three tensors, or from "f32_f16_f32", for A, B and C.
struct MatmulTypes {
  explicit MatmulTypes(const std::string& types)
      : a(Element::named(types, 0)),
        b(Element::named(types, 1)),
        c(Element::named(types, 2)),
        sum(a.type.is_float() ? Halide::Float(32) : Halide::Int(32)) {}

  Element a, b, c;
  Halide::Type sum;
};

// The sums that fill a CPU's registers, less a row of B and a broadcast of A.
struct RegisterTile {
  int rows;
  int columns;
};

RegisterTile register_tile(const Halide::Target& target);

// For a CPU's prefetches: where an operand's matrix starts, within the loops over C's axes `at`.
Halide::Expr batch_start(const Halide::ImageParam& buffer, const std::vector<Halide::Var>& at);

enum class GemmKind {
  kTiled,    // CPU: cache-sized blocks. GPU: shared-memory tiles.
  kDots,     // A matrix-vector product whose matrix is dense along K.
  kColumns,  // A matrix-vector product whose matrix is dense along N.
  kItems,    // OpenCL on a CPU: work-groups of one item.
  kMma,      // CUDA: tensor cores from sm_80.
  kWgmma,    // CUDA: Hopper's tensor cores.
};

// Zero takes the target's default.
struct GemmTuning {
  GemmKind kind = GemmKind::kTiled;
  bool packed = false;  // B comes in panels.
  // CPU: "a" or "ab", the operands that are f32, dense along their rows, and read where they lie.
  std::string direct;
  bool sliced = false;  // Blocks or tasks share K out, and a second pass adds their sums.

  // GPU: "nn", "nt", "tn" or "tt" for aligned operands; empty for any. Tensor cores take "x" for an
  // operand of any layout, which they first repack, and with "xx" or a third "x" any C as well.
  std::string wide;

  int tile_rows = 0;  // CPU: the register tile. GPU: the block's tile.
  int tile_columns = 0;
  int tile_depth = 0;
  int block_rows = 0;  // CPU: the most of C that is summed at a time.
  int block_columns = 0;
  int thread_rows = 0;  // GPU: each thread's outputs, or with mma.sync each warp's.
  int thread_columns = 0;
  bool bulk = false;         // wgmma: the copy engine fills the slots.
  bool whole_steps = false;  // GPU: K must be a multiple of tile_depth, and needs no padding.
  int group_size = 0;        // GPU: of a matrix-vector kernel.
  int slots = 0;             // Tensor cores: the steps that shared memory holds.
  int resident_blocks = 0;   // CUDA: the blocks that share a multiprocessor's registers.
  bool deep = false;         // A GPU's FMA tiles, or a CPU's convolution: long sums are carried.
  bool b_along_k = false;    // FMA tiles that are not wide: neighbouring threads read along B's K.
  bool cached = false;       // Tensor cores: threads copy through the first-level cache.
};

// Gives a generator GemmTuning's fields as parameters.
struct GemmParameters {
  Halide::GeneratorParam<GemmKind> kind{"kind",
                                        GemmKind::kTiled,
                                        {{"tiled", GemmKind::kTiled},

                                         {"dots", GemmKind::kDots},
                                         {"columns", GemmKind::kColumns},
                                         {"items", GemmKind::kItems},
                                         {"mma", GemmKind::kMma},
                                         {"wgmma", GemmKind::kWgmma}}};
  Halide::GeneratorParam<bool> packed{"packed", false};
  Halide::GeneratorParam<std::string> direct{"direct", ""};
  Halide::GeneratorParam<bool> sliced{"sliced", false};
  Halide::GeneratorParam<std::string> wide{"wide", ""};
  Halide::GeneratorParam<int> tile_rows{"tile_rows", 0};
  Halide::GeneratorParam<int> tile_columns{"tile_columns", 0};
  Halide::GeneratorParam<int> tile_depth{"tile_depth", 0};
  Halide::GeneratorParam<int> block_rows{"block_rows", 0};
  Halide::GeneratorParam<int> block_columns{"block_columns", 0};
  Halide::GeneratorParam<int> thread_rows{"thread_rows", 0};
  Halide::GeneratorParam<int> thread_columns{"thread_columns", 0};
  Halide::GeneratorParam<bool> bulk{"bulk", false};
  Halide::GeneratorParam<bool> whole_steps{"whole_steps", false};
  Halide::GeneratorParam<int> group_size{"group_size", 0};
  Halide::GeneratorParam<int> slots{"slots", 0};
  Halide::GeneratorParam<int> resident_blocks{"resident_blocks", 2};
  Halide::GeneratorParam<bool> deep{"deep", false};
  Halide::GeneratorParam<bool> b_along_k{"b_along_k", false};

  GemmTuning tuning() const {
    return {kind,        packed,          direct,     sliced,      wide,
            tile_rows,   tile_columns,    tile_depth, block_rows,  block_columns,
            thread_rows, thread_columns,  bulk,       whole_steps, group_size,
            slots,       resident_blocks, deep,       b_along_k};
  }
};

// A is (k, row, batch, batch), B is (column, k, batch, batch), and C is (column, row, batch,
// batch).
struct GemmBuffers {
  Halide::ImageParam a;
  Halide::ImageParam b;
  Halide::Expr depth;
  Halide::Expr slices;  // How many blocks share each sum, if the schedule is sliced.
  MatmulTypes types;

  // For operands that are no plain matrices, on a GPU: the element of A (`k_axis` 0) or of B at a
  // point, which may be past the ends. Groups of `lanes` along K must be aligned vectors.
  std::function<Halide::Expr(int k_axis, const std::vector<Halide::Var>& at, int lanes)> read{};

  Halide::Expr units = 1;  // A GPU's multiprocessors.
  // With GemmTuning::bulk, `read` gives an element_or_zero() of A's and B's buffers, described
  // here.
  std::vector<BoxSource> sources{};
};

struct GemmStages {
  Halide::Func product;
  Halide::Func output;
  Buffers addends;         // Read at the output's column.
  Halide::Expr row_tasks;  // How many CPU tasks to cut the rows into.
  Halide::Expr column_tasks;
  std::vector<Case> usual;  // The epilogues that are worth code of their own.
  std::vector<Case>
      frequent{};  // Those that are worth a loop of their own on a CPU, also in ragged tiles.
};

// An epilogue, as changes that are each made only if a condition holds.
struct EpilogueStep {
  Halide::Expr when;
  std::function<Halide::Expr(const Halide::Expr&)> change;
};

// Of C's point, which is inside C, and of the residual there.
using EpilogueSteps =
    std::function<std::vector<EpilogueStep>(const std::vector<Halide::Expr>&, const Halide::Expr&)>;

struct Finishing {
  Halide::Func product;
  Halide::Expr alpha;
  EpilogueSteps steps;
  Halide::ImageParam residual;
  Halide::Expr has_residual, has_bias;
};

// A schedule decides how the operands are read: in f32, padded to its tiles, in its layout.
class GemmSchedule {
 public:
  static std::unique_ptr<GemmSchedule> make(const GemmBuffers& buffers, const GemmTuning& tuning,
                                            const Halide::Target& target);
  virtual ~GemmSchedule() = default;

  // Runs over the depth and past it, where both operands are zero.
  Halide::Expr k() const { return k_index_; }

  // The sum of `term` over k(), at each point `at` of C. Halide's rfactor would do for slices, but
  // leaves clamps that hide the size of a step.
  virtual Halide::Func sum(const Halide::Expr& term, const std::vector<Halide::Var>& at);

  // C at the product's point, if this schedule takes its epilogue in steps. Otherwise undefined.
  virtual Halide::Expr finished_in_steps(const Finishing& /*how*/) { return {}; }

  // As C holds it.
  virtual Halide::Expr narrowed(const Halide::Expr& value) const {
    return buffers_.types.c.narrowed(value, target_);
  }

  Halide::Func a() const { return a_; }
  Halide::Func b() const { return b_; }

  void apply(const Halide::Pipeline& pipeline, const GemmStages& stages);

 protected:
  virtual void arrange(const Halide::Pipeline& pipeline, GemmStages stages) = 0;

  // How one dimension of an operand may be read past its end.
  struct Padding {
    bool enabled = false;
    int lanes = 1;  // Above 1, the dimension is dense and made of aligned vectors.
  };

  GemmSchedule(GemmBuffers buffers, const Halide::Target& target);

  // `buffer` in f32. Past the end of K it is zero; past the other end, values repeat.
  Halide::Func operand(const Halide::ImageParam& buffer, int k_axis, Padding along_k,
                       Padding across) const;

  // The same in the buffer's own type.
  Halide::Func stored_operand(const Halide::ImageParam& buffer, int k_axis, Padding along_k,
                              Padding across) const;

  // Pads K to whole steps of `multiple`.
  void pad_depth(int multiple);

  // The same, and makes `k_` (place in the step, step).
  void take_in_steps(int multiple, bool sliced);

  // The extent of each of `tasks` parts of `extent`, in whole `multiple`s.
  static Halide::Expr share_of(const Halide::Expr& extent, const Halide::Expr& tasks, int multiple);

  // C and the addends consist of aligned vectors.
  static void require_whole_vectors(const GemmStages& stages, int lanes);

  // Makes a grid of `tiles`' loops over `columns` of tiles, rows of tiles, batches and any slices.
  static void one_block_each(Halide::Func tiles, const Halide::Var& columns);

  // Defines `parts`, over `at` and then `part`, as sums of `term`, and adds `count` of them up.
  static Halide::Func sum_in_parts(const Halide::Expr& term, const std::vector<Halide::Var>& at,
                                   const Halide::Func& parts, const Halide::Var& part,
                                   const Halide::Expr& count);
  static Halide::Func sum_of_parts(const std::vector<Halide::Var>& at, const Halide::Func& parts,
                                   const Halide::Expr& count);

  // Schedules a kernel that adds the slices and finishes C. Returns the sums of one slice.
  Halide::Func sum_slices_apart(const Halide::Pipeline& pipeline, GemmStages& stages,
                                int lanes) const;

  GemmBuffers buffers_;
  Halide::Target target_;
  Halide::Expr padded_depth_;
  Halide::RDom k_;
  Halide::Expr k_index_;
  Halide::Expr slices_;  // Undefined unless K is sliced.
  Halide::Var slice_{"slice"};
  Halide::Func slice_sums_{"slice_sums"};
  Halide::Func a_;
  Halide::Func b_;
};

std::unique_ptr<GemmSchedule> cpu_tiles(const GemmBuffers&, const GemmTuning&,
                                        const Halide::Target&);
std::unique_ptr<GemmSchedule> gpu_tiles(const GemmBuffers&, const GemmTuning&,
                                        const Halide::Target&);
std::unique_ptr<GemmSchedule> matrix_tiles(const GemmBuffers&, const GemmTuning&,
                                           const Halide::Target&);
std::unique_ptr<GemmSchedule> item_tiles(const GemmBuffers&, const Halide::Target&);
std::unique_ptr<GemmSchedule> cpu_matrix_vector(const GemmBuffers&, const GemmTuning&,
                                                const Halide::Target&);
std::unique_ptr<GemmSchedule> gpu_matrix_vector(const GemmBuffers&, const GemmTuning&,
                                                const Halide::Target&);

// Gives a CPU's tiles fast loops for the epilogues that version_for_cases() has left.
void finish_rows(const Halide::Pipeline& pipeline, RowVectors rows, int tile_columns,
                 const std::vector<Case>& cases, const Halide::Target& target);

// Fills `panels`, which is in_panels() of `matrix`, in the order that reads `matrix` best.
void fill_panels(const Halide::Pipeline& pipeline, Halide::Func panels,
                 const Halide::ImageParam& matrix, const Halide::Target& target);

// For a pipeline whose output is in_panels() of `matrix`.
void schedule_packing(const Halide::Pipeline& pipeline, Halide::Func panels,
                      const Halide::ImageParam& matrix, const Halide::Target& target);

}  // namespace autokernel::schedules
