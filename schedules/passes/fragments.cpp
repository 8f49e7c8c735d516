#include "schedules/passes/fragments.h"

#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/thread_indices.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kFragmentPass = "keep_in_fragments";

struct Holder {
  int thread = -1;
  int number = 0;  // Of the element among its thread's.
};

// Both instructions give a warp squares of 16 by 8. Lane 4 g + q holds columns 2 q and 2 q + 1 of
// rows g and g + 8. A warp of 8 rows has the upper halves alone.
Holder holder_in(const MatrixTile& tile, int row, int column) {
  const int warp =
      row / tile.warp_rows * (tile.columns / tile.warp_columns) + column / tile.warp_columns;
  const int halves = std::min(tile.warp_rows / 8, 2);
  const int square =
      row % tile.warp_rows / 16 * (tile.warp_columns / 8) + column % tile.warp_columns / 8;
  return {warp * 32 + row % 8 * 4 + column % 8 / 2,
          (square * halves + row / 8 % halves) * 2 + column % 2};
}

// Puts one buffer in named registers.
class Distributor : public ScopedMutator {
 public:
  Distributor(const Stmt& kernel, const ir::Allocate* buffer, std::string name,
              const std::optional<MatrixTile>& layout)
      : indices_(kernel, kFragmentPass),
        buffer_(buffer->name),
        name_(std::move(name)),
        per_word_(4 / buffer->type.bytes()),
        holders_(buffer->constant_allocation_size()) {
    if (holders_.empty() || buffer->memory_type != Halide::MemoryType::Register)
      stop(kFragmentPass, buffer_ + " is not a constant number of registers");
    layout ? lay_out(*layout) : follow_stores(kernel);
  }

 private:
  using ScopedMutator::visit;

  void lay_out(const MatrixTile& tile) {
    if (static_cast<int>(holders_.size()) != tile.rows * tile.columns ||
        indices_.threads() != tile.threads())
      stop(kFragmentPass, buffer_ + " is not the tile");
    for (int at = 0; at < tile.rows * tile.columns; ++at)
      holders_[at] = holder_in(tile, at / tile.columns, at % tile.columns);
    count_ = tile.rows * tile.columns / tile.threads();
  }

  void follow_stores(const Stmt& kernel) {
    for (const Access& access : accesses_in(kernel)) {
      if (!access.is_store || access.buffer != buffer_) continue;
      for (int lane = 0; lane < access.type.lanes(); ++lane) claim(access.index, lane);
    }
  }

  void claim(const Expr& index, int lane) {
    const std::vector<int> elements = indices_.for_each_thread(index, lane);
    if (holders_.at(elements[0]).thread >= 0) return;
    for (int thread = 0; thread < indices_.threads(); ++thread)
      holders_.at(elements[thread]) = {thread, count_};
    ++count_;
  }

  // Every thread must mean one register: of the thread that differs from it in the same bits, or of
  // one place in its quad, which is then given as a negative thread.
  Holder holder_of(const Expr& index, int lane) {
    const std::vector<int> elements = indices_.for_each_thread(index, lane);
    const Holder first = holders_.at(elements[0]);
    const bool is_spread = elements[0] == elements[1];
    for (int thread = 0; thread < indices_.threads(); ++thread) {
      const Holder& each = holders_.at(elements[thread]);
      const int expected =
          is_spread ? thread / kQuad * kQuad + first.thread % kQuad : thread ^ first.thread;
      if (first.thread < 0 || first.thread >= 32 || each.thread != expected ||
          each.number != first.number)
        stop(kFragmentPass, "a thread reads a sum that it does not hold, in " + buffer_, index);
    }
    return is_spread ? Holder{~first.thread, first.number} : first;
  }

  // The register of each word of an access.
  std::vector<Holder> words_of(const Expr& given, const Expr& predicate) {
    const Expr index = expanded(given);
    std::vector<Holder> words;
    for (int lane = 0; lane < index.type().lanes(); ++lane) {
      const Holder holder = holder_of(index, lane);
      if (lane % per_word_ == 0) words.push_back({holder.thread, holder.number / per_word_});
      if (index.type().lanes() % per_word_ != 0 || !ir::is_const_one(predicate) ||
          holder.number != words.back().number * per_word_ + lane % per_word_)
        stop(kFragmentPass, buffer_ + " is not accessed in whole words", index);
    }
    return words;
  }

  Halide::Type word_type(Halide::Type type) const {
    return per_word_ == 1 ? type : Halide::UInt(32, type.lanes() / per_word_);
  }

  Expr read(const Holder& word, Halide::Type type) const {
    const std::string source = fragment_name(name_, word.number);
    const int others = word.thread;
    return ptx_value(type, others == 0  ? "mov.b32 $r, " + source + ";"
                           : others < 0 ? "shfl.sync.idx.b32 $r, " + source + ", " +
                                              std::to_string(~others) + ", 0x1c1f, -1;"
                                        : "shfl.sync.bfly.b32 $r, " + source + ", " +
                                              std::to_string(others) + ", 31, -1;");
  }

  Expr parts_of_words(const ir::Load* op) {
    std::vector<Expr> lanes;
    for (int lane = 0; lane < op->type.lanes(); ++lane) {
      const auto [others, number] = holder_of(expanded(op->index), lane);
      lanes.push_back(
          cast(op->type.element_of(), read({others, number / per_word_}, Halide::UInt(32)) >>
                                          (number % per_word_ * op->type.bits())));
    }
    return ir::Shuffle::make_concat(lanes);
  }

  Stmt visit(const ir::Allocate* op) override {
    return op->name == buffer_ ? mutate(op->body) : IRMutator::visit(op);
  }

  Stmt visit(const ir::For* loop) override {
    if (loop->for_type != ir::ForType::GPUThread) return IRMutator::visit(loop);
    return with_bounds(
        loop, loop->min, loop->extent,
        ir::Block::make(declare_fragments(name_, count_ / per_word_), mutate(loop->body)));
  }

  Stmt visit(const ir::Free* op) override {
    return op->name == buffer_ ? ir::Evaluate::make(0) : Stmt(op);
  }

  Expr visit(const ir::Load* op) override {
    if (op->name != buffer_) return IRMutator::visit(op);
    if (op->type.lanes() < per_word_) return parts_of_words(op);
    std::vector<Expr> words;
    for (const Holder& word : words_of(op->index, op->predicate))
      words.push_back(read(word, word_type(op->type).element_of()));
    const Expr whole = ir::Shuffle::make_concat(words);
    return per_word_ == 1 ? whole : ir::Reinterpret::make(op->type, whole);
  }

  Stmt visit(const ir::Store* op) override {
    if (op->name != buffer_) return IRMutator::visit(op);
    const Halide::Type type = word_type(op->value.type());
    const std::string name = ir::unique_name("fragment");
    const Expr words = ir::Variable::make(type, name), value = mutate(op->value);
    std::vector<Stmt> moves;
    for (const auto [others, number] : words_of(op->index, op->predicate)) {
      if (others != 0) stop(kFragmentPass, "two threads write one element of " + buffer_);
      const auto lane = static_cast<int>(moves.size());
      moves.push_back(
          ptx("mov.b32 " + fragment_name(name_, number) + ", $0;",
              {type.is_scalar() ? words : ir::Shuffle::make_extract_element(words, lane)}));
    }
    return ir::LetStmt::make(name, per_word_ == 1 ? value : ir::Reinterpret::make(type, value),
                             ir::Block::make(moves));
  }

  ThreadIndices indices_;
  std::string buffer_, name_;
  int per_word_;
  std::vector<Holder> holders_;
  int count_ = 0;  // Of each thread's elements.
};

}  // namespace

void hold_as_fragments(Halide::Stage stage, const Halide::Var& column, const Halide::Var& row,
                       const Halide::Var& thread, const MatrixTile& tile) {
  const auto whole = Halide::TailStrategy::RoundUp;
  const Halide::Var pair("pair"), quad("quad"), square("square"), line("line"), half("half");
  stage.split(column, column, square, tile.warp_columns, whole)
      .split(square, square, quad, 8)
      .split(quad, quad, pair, 2)
      .split(row, row, half, tile.warp_rows, whole)
      .split(half, half, line, 8)
      .reorder(pair, square, half, quad, line, column, row)
      .vectorize(pair)
      .unroll(square)
      .unroll(half);
  fuse_all(stage, {quad, line, column, row}, thread);
  stage.gpu_threads(thread).never_partition_all();
}

void hold_for_quads(Halide::Stage stage, const Halide::Var& place, const Halide::Var& row,
                    const Halide::Var& thread, const MatrixTile& tile) {
  const Halide::Var line("line"), half("half");
  stage.split(row, row, half, tile.warp_rows, Halide::TailStrategy::RoundUp)
      .split(half, half, line, 8)
      .reorder(half, place, line, row)
      .unroll(half);
  fuse_all(stage, {place, line, row}, thread);
  stage.gpu_threads(thread).never_partition_all();
}

void read_in_rows(Halide::Stage stage, const Halide::Var& column, const Halide::Var& row,
                  const Halide::Var& thread, const MatrixTile& tile, int vectors) {
  const auto whole = Halide::TailStrategy::RoundUp;
  const Halide::Var round("round"), line("line");
  stage.split(row, row, round, tile.warp_rows, whole)
      .split(round, round, line, 32 / vectors, whole)
      .reorder(round, column, line, row);

  fuse_all(stage, {column, line, row}, thread);
  stage.gpu_threads(thread).never_partition_all();
}

std::string fragment_name(const std::string& func, int number) {
  std::string name = "%";
  for (const char letter : func) name += std::isalnum(letter) != 0 ? letter : '_';
  return name + "_" + std::to_string(number);
}

Stmt declare_fragments(const std::string& func, int count) {
  std::string stem = fragment_name(func, 0);
  stem.pop_back();
  return ptx(".reg .b32 " + stem + "<" + std::to_string(count) + ">;");
}

std::string fragment_list(const std::string& func, int first, int count) {
  std::string list;
  for (int i = 0; i < count; ++i) list += (i == 0 ? "{" : ",") + fragment_name(func, first + i);
  return list + "}";
}

Stmt in_fragments(const Stmt& kernel, const std::string& func,
                  const std::optional<MatrixTile>& layout) {
  std::vector<const ir::Allocate*> buffers;
  for_each_node<ir::Allocate>(kernel, [&](const ir::Allocate* op) {
    if (is_buffer_of(op->name, func)) buffers.push_back(op);
  });
  if (buffers.empty()) stop(kFragmentPass, "the kernel does not compute " + func);
  Stmt result = kernel;
  for (const ir::Allocate* buffer : buffers)
    result = Distributor(result, buffer, layout ? func : buffer->name, layout).mutate(result);
  return result;
}

void keep_in_fragments(const Halide::Pipeline& pipeline, const std::vector<std::string>& funcs,
                       const std::string& loop) {
  add_pass(pipeline, [funcs, loop](const Stmt& statement) {
    return replace_kernel_with_loop(statement, kFragmentPass, loop, [&](const ir::For* kernel) {
      Stmt result = kernel;
      for (const std::string& func : funcs) result = in_fragments(result, func);
      return result;
    });
  });
}

}  // namespace autokernel::schedules
