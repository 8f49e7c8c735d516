#include "schedules/ops/dots.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/prefetch.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::RDom;
using Halide::RVar;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;

RegisterTile dot_tile(const Halide::Target& target) {
  const DotKind kind = dot_kind_of(target);
  if (kind == DotKind::kTiles) return {32, 32};
  if (kind == DotKind::kBlocks) return {8, 8};
  const RegisterTile floats = register_tile(target);
  // Pairs take two registers for one of sums.
  return {floats.rows, kind == DotKind::kPairs ? floats.columns / 2 : floats.columns};
}

Expr divided_up(const Expr& value, int by) { return (value + by - 1) / by; }

// Marks where LLVM must hold nothing in vector registers, for src/codegen/retarget.py. It would
// keep the epilogue's constants there, and spill sums instead.
void free_vectors_for(const Halide::Pipeline& pipeline, const std::string& sums) {
  add_pass(pipeline, [sums](const Stmt& statement) {
    return replace_nodes<ir::ProducerConsumer>(
        statement, [&](const ir::ProducerConsumer* op) -> Stmt {
          if (!op->is_producer || op->name != sums) return op;
          const Expr mark = ir::Call::make(Halide::Int(32), "free_vectors", {}, ir::Call::Extern);
          return ir::Block::make(ir::Evaluate::make(mark), op);
        });
  });
}

}  // namespace

DotSchedule::DotSchedule(Halide::ImageParam weights, Expr task_rows, Expr task_columns,
                         const Halide::Target& target)
    : weights_(std::move(weights)),
      task_rows_(std::move(task_rows)),
      task_columns_(std::move(task_columns)),
      target_(target),
      type_(dot_operand_type(weights_.type(), target)),
      terms_(contract::kWordBytes / weights_.type().bytes()),
      line_(contract::kLineBytes / weights_.type().bytes()),
      shape_(dot_tile(target)) {}

Func DotSchedule::matmul(const std::vector<Var>& at, const Halide::ImageParam& input,
                         const Expr& depth, const Conversion& staged) {
  at_ = at;
  any_strides({input});
  // An odd number of cache lines, so that the rows of a strip do not share a set.
  const Expr lines = depth / line_, pitch = (lines / 2 * 2 + 3) * line_;
  const RDom rest(0, line_, "rest"), copy(0, depth, "copy");
  patches_(at) = Halide::undef(type_);
  patches_(within(lines * line_ + rest, pitch), at[1], at[2]) = cast(type_, 0);
  patches_(within(copy, pitch), at[1], at[2]) =
      staged(input(within(copy, input.width()), at[1], at[2]));
  patches_.bound_storage(at[0], pitch).align_storage(at[1], shape_.rows);
  patches_.update(0).allow_race_conditions().vectorize(rest.x).never_partition_all();
  patches_.update(1).rename(copy.x, copied_).never_partition_all();
  return sum_over(
      {depth},
      [this](const Expr& k, const Expr&, const Expr&) -> Expr {
        return patches_(k, at_[1], at_[2]);
      },
      false);
}

Func DotSchedule::conv(const std::vector<Var>& at, const DotImages& images,
                       const Conversion& staged) {
  at_ = at;
  any_strides({images.input});
  pad_lines(images, staged);
  const WindowAxis &across = images.across, &down = images.down;
  const Var& pixel = at[1];
  const Expr lines_before = quotient(pixel, across.outputs, target_),
             line = pixel / max(across.outputs, 1);
  place_(pixel) = {(pixel - lines_before * across.outputs) * across.stride * images.channels,
                   lines_before};
  place_.vectorize(pixel, 8, Halide::TailStrategy::RoundUp).never_partition_all();
  const Expr y = at[2] + unsafe_promise_clamped(place_(pixel)[1], line, line);
  const auto patch = [=](const Expr& element, const Expr& run, const Expr& v) -> Expr {
    return lines_(within(place_(pixel)[0] + run * across.dilation * images.channels + element,
                         images.line_length),
                  y * max(down.stride, 1) + v * max(down.dilation, 1), at[3], at[4]);
  };
  // Where a patch's pixels follow each other, its line is one run.
  const Expr is_one_run = across.dilation == 1;
  return sum_over({images.channels * select(is_one_run, across.size, 1),
                   select(is_one_run, 1, across.size), down.size},
                  patch, dot_kind_of(target_) >= DotKind::kBlocks);
}

// (element, y, image, group)
void DotSchedule::pad_lines(const DotImages& images, const Conversion& staged) {
  const Halide::ImageParam& input = images.input;
  const Var element("line_element"), y("y"), image("image"), group("group");
  const Expr row = y - images.down.pad, piece = input.dim(0).extent(),
             pieces = input.dim(1).extent();
  const Expr has_planes = piece == 3 && input.dim(1).stride() == 1;
  const RDom fill(0, line_, 0, select(images.is_padded, images.line_length / line_, 0), "fill");
  RDom copy(0, piece, 0, select(has_planes, 0, pieces), "copy_line"),
      planes(0, 3, 0, select(has_planes, pieces, 0), "planes");
  lines_(element, y, image, group) = Halide::undef(type_);
  lines_(within(fill.y * line_ + fill.x, images.line_length), y, image, group) =
      cast(type_, images.padding);
  for (RDom* each : {&copy, &planes}) {
    each->where(row >= 0 && row < input.dim(2).extent());
    const Expr place =
        images.across.pad * images.channels + each->y * (each == &copy ? piece : 3) + each->x;
    lines_(within(place, images.line_length), y, image, group) = staged(
        input(within(each->x, piece), each->y, within(row, input.dim(2).extent()), image, group));
  }
  lines_.update(0).allow_race_conditions().vectorize(fill.x).never_partition_all();
  lines_.update(1).rename(copy.x, copied_).never_partition_all();
  // A network's first layer has three planes, and vectors can interleave them.
  const RVar pixel("plane_pixel");
  lines_.update(2)
      .allow_race_conditions()
      .specialize(input.dim(1).stride() == 1)
      .split(planes.y, planes.y, pixel, target_.natural_vector_size<float>(), kGuard)
      .vectorize(pixel)
      .unroll(planes.x);
}

Func DotSchedule::sum_over(const Runs& runs, const Patch& patch, bool gathers) {
  runs_ = runs, patch_ = patch;
  const Expr words = divided_up(runs.length, terms_);
  Expr a, word;
  if (gathers) {
    k_ = RDom(0, terms_, 0, words * runs.runs * runs.lines, "k");
    std::vector<Expr> place(at_.begin(), at_.end());
    place[0] = terms_ * k_.y + k_.x;
    a = gather_patches(words)(place);
    word = k_.y;
  } else {
    k_ = RDom({{0, terms_}, {0, words}, {0, runs.runs}, {0, runs.lines}}, "k");
    a = patch(terms_ * k_.y + k_.x, k_.z, k_.w);
    word = (k_.w * runs.runs + k_.z) * words + k_.y;
  }
  // Written so that Halide sees that a narrow tile lies within one panel.
  const int width = std::min(shape_.columns, kPanelWidth), shares = kPanelWidth / width;
  const Expr share = at_[0] / width, panel = min(share / shares, weights_.dim(3).extent() - 1);
  const Expr b = weights_(k_.x, share % shares * width + at_[0] % width,
                          within(word, weights_.dim(2).extent()), panel, at_.back());
  const auto widened = [&](const Expr& factor) {
    return terms_ == 2 ? Halide::cast<float>(reinterpret(Halide::BFloat(16), factor))
                       : Halide::cast<int>(factor);
  };
  sums_(at_) += widened(a) * widened(b);
  return sums_;
}

// A run is copied in whole cache lines, and the next one overwrites what is too much.
Func DotSchedule::gather_patches(const Expr& words) {
  const Expr run = terms_ * words, depth = run * runs_.runs * runs_.lines;
  const Expr pitch = ((depth / line_ + 1) / 2 * 2 + 3) * line_;
  const RDom copy({{0, line_}, {0, divided_up(run, line_)}, {0, runs_.runs}, {0, runs_.lines}},
                  "copy");
  const RDom rest(0, line_, "rest");
  const Expr place = line_ * copy.y + copy.x;
  std::vector<Expr> at(at_.begin(), at_.end());
  patches_(at_) = Halide::undef(type_);
  at[0] = within((copy.w * runs_.runs + copy.z) * run + place, pitch);
  patches_(at) = patch_(place, copy.z, copy.w);
  at[0] = within(depth + rest, pitch);
  patches_(at) = cast(type_, 0);
  patches_.bound_storage(at_[0], pitch).align_storage(at_[1], shape_.rows);
  patches_.update(0).allow_race_conditions().vectorize(copy.x).never_partition_all();
  patches_.update(1).allow_race_conditions().vectorize(rest.x).never_partition_all();
  return patches_;
}

void DotSchedule::take_off_zeros(const Expr& has_zeros, const Expr& zeros, const Expr& input_zero) {
  const std::vector<Var> row(at_.begin() + 1, at_.end());
  const RDom bytes({{0, runs_.length}, {0, runs_.runs}, {0, select(has_zeros, runs_.lines, 0)}},
                   "bytes");
  const RDom once(0, select(has_zeros, 1, 0), "once");
  const auto wrapping = [](const Expr& value) { return Halide::cast<uint32_t>(value); };
  totals_(row) = -wrapping(input_zero) * wrapping(runs_.length * runs_.runs * runs_.lines);
  totals_(row) += wrapping(Halide::cast<int>(patch_(bytes.x, bytes.y, bytes.z)));
  totals_.vectorize(at_[1], 8, Halide::TailStrategy::RoundUp).never_partition_all();
  totals_.update()
      .rename(bytes.x, RVar("totalled"))
      .reorder(RVar("totalled"), at_[1], bytes.y, bytes.z)
      .never_partition_all();
  sums_(at_) = Halide::cast<int>(wrapping(sums_(at_)) - wrapping(zeros + once) * totals_(row));
  sums_.update(1).reorder(at_[0], at_[1], once).vectorize(at_[0]).never_partition_all();
}

void DotSchedule::apply(const Halide::Pipeline& pipeline, Func output,
                        const std::vector<Case>& usual) {
  any_strides({weights_, output.output_buffer()});
  weights_.dim(0).set_stride(1).dim(1).set_stride(terms_).dim(2).set_stride(line_);
  const std::vector<Var> at = output.args();
  output.split(at[0], tile_, element_, shape_.columns, kGuard)
      .split(tile_, task_column_, tile_, max(task_columns_ / shape_.columns, 1), kGuard)
      .split(at[1], strip_, row_, shape_.rows, kGuard)
      .split(strip_, task_row_, strip_, max((task_rows_ - 1) / shape_.rows + 1, 1), kGuard)
      .reorder(element_, row_, strip_, tile_, task_column_, task_row_)
      .never_partition_all();
  std::vector<Var> tasks{task_column_, task_row_};
  tasks.insert(tasks.end(), at.begin() + 2, at.end());
  parallel_tasks(pipeline, output, tasks);
  for (Func staged : {place_, lines_, patches_, totals_}) {
    if (staged.defined()) staged.compute_at(output, task_column_);
  }
  schedule_sums(pipeline, output);

  // Tiles write too little of each row for the processor to see what comes next.
  constexpr int kCachedBytes = 600000, kRowsAhead = 18;
  const Halide::OutputImageParam results = output.output_buffer();
  if (dot_kind_of(target_) != DotKind::kTiles || results.type().bytes() > 1)
    prefetch_later_rows(
        pipeline, {output.name(), "residual"}, row_.name(), shape_.columns,
        std::max(shape_.rows, kRowsAhead),
        results.height() > kCachedBytes / results.type().bytes() / max(results.width(), 1));

  const int lanes = target_.natural_vector_size<float>();
  for (const int vectors : {2, 1}) {
    if (vectors * lanes <= shape_.columns &&
        (vectors * lanes >= kPanelWidth || vectors * lanes == shape_.columns))
      version_rows_for_cases(pipeline, {row_.name(), element_.name(), vectors, lanes}, usual);
  }
  vectorize_where_dense(pipeline, element_.name(), {std::min(lanes, 8)});
  if (totals_.defined()) vectorize_where_dense(pipeline, "totalled", {lanes});
  DenseVectors overlapping;
  overlapping.overlap_tail = true;
  for (const int count : {terms_ * lanes, lanes / 2}) {
    overlapping.lanes = count;
    vectorize_where_dense(pipeline, copied_.name(), overlapping);
  }
}

void DotSchedule::schedule_sums(const Halide::Pipeline& pipeline, const Func& output) {
  const Var vector("vector"), lane("lane");
  single_point(sums_, 2);
  // On the stack, LLVM would keep some in registers from one tile to the next, and spill others.
  sums_.compute_at(output, strip_)
      .hoist_storage(output, task_column_)
      .store_in(Halide::MemoryType::Heap)
      .align_bounds(at_[0], shape_.columns)
      .bound_extent(at_[0], shape_.columns)
      .bound_storage(at_[1], shape_.rows)
      .never_partition_all();
  std::vector<Halide::VarOrRVar> loops{k_.x, lane, vector, at_[1]};
  for (int axis = 1; axis < k_.dimensions(); ++axis) loops.emplace_back(k_[axis]);
  sums_.update()
      .split(at_[0], vector, lane, std::min(shape_.columns, kPanelWidth),
             Halide::TailStrategy::RoundUp)
      .reorder(loops)
      .never_partition_all();
  use_dot_products(pipeline,
                   {sums_.name(), at_[1].name(), vector.name(), lane.name(), k_.x.name(),
                    strip_.name(), shape_.rows, shape_.columns},
                   target_);
  if (dot_kind_of(target_) == DotKind::kWords && target_.has_feature(Halide::Target::AVX512))
    free_vectors_for(pipeline, sums_.name());
}

void schedule_word_packing(const Halide::Pipeline& pipeline, Func places, Func panels, int terms) {
  const std::vector<Var> at = panels.args();
  any_strides({panels.output_buffer()});
  panels.output_buffer().dim(0).set_stride(1).dim(1).set_stride(terms);
  places.compute_root();
  panels.bound(at[0], 0, terms).bound(at[1], 0, kPanelWidth).reorder(at[1], at[0]).unroll(at[1]);
  parallel_tasks(pipeline, panels.never_partition_all(), {at[3], at[4]});
}

}  // namespace autokernel::schedules
