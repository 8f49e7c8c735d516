#include "schedules/passes/matrix_instructions.h"

#include <random>

#include "schedules/passes/matrix_ptx.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kMatrixPass = "use_matrix_instructions";

int evaluated(const Expr& index, const std::map<std::string, Expr>& point) {
  const auto value = ir::as_const_int(ir::simplify(ir::substitute(point, index)));
  if (!value)
    stop(kMatrixPass, "an index depends on more than the thread and the tile's loops", index);
  return static_cast<int>(*value);
}

void check_tile(const MatrixProduct& product) {
  const MatrixTile& tile = product.tile;
  const bool whole = tile.warp_rows > 0 && tile.warp_columns > 0 &&
                     tile.rows % tile.warp_rows == 0 && tile.columns % tile.warp_columns == 0 &&
                     tile.warp_rows % 16 == 0 && tile.warp_columns % 16 == 0;
  const bool suits_groups = tile.warp_rows == 16 && tile.warp_columns == tile.columns &&
                            tile.rows % 64 == 0 && tile.columns <= 256;
  if (!whole || (tile.by_warp_groups && !suits_groups))
    stop(kMatrixPass, "the instructions have no such tile");
  if (product.element.type.bits() == 32 && !(product.a.dense_along_k && product.b.dense_along_k)) {
    stop(kMatrixPass, "TF32 operands must be dense along K");
  }
}

class Tensorizer : public ScopedMutator {
 public:
  Tensorizer(const MatrixProduct& product, const std::string& step, const Halide::Target& target)
      : product_(product),
        step_(step),
        target_(target),
        depth_(kMatrixRowBytes / product.element.type.bytes()) {}

  int products = 0;

 private:
  using ScopedMutator::visit;

  bool is_sums(const std::string& buffer) const { return is_buffer_of(buffer, product_.sums); }

  Stmt visit(const ir::Allocate* op) override {
    return is_sums(op->name) ? mutate(op->body) : IRMutator::visit(op);
  }
  Stmt visit(const ir::Free* op) override {
    return is_sums(op->name) ? ir::Evaluate::make(0) : Stmt(op);
  }

  Stmt visit(const ir::For* loop) override {
    if (loop->for_type == ir::ForType::GPUThread) {
      if (!thread_.empty() || !ir::is_const(loop->extent, product_.tile.threads())) {
        stop(kMatrixPass, "expected one loop over the tile's threads", loop->extent);
      }
      thread_ = loop->name;
    }
    if (is_loop_over(loop, step_)) {
      return ir::Block::make(zero_sums(product_.tile),
                             with_bounds(loop, loop->min, loop->extent, within_step(loop->body)));
    }
    bool updates = false;
    for_each_node<ir::Store>(loop->body,
                             [&](const ir::Store* op) { updates |= is_sums(op->name); });
    if (!in_step_ || !updates) return IRMutator::visit(loop);
    const auto extent = ir::as_const_int(loop->extent);
    if (!extent || !ir::is_const_zero(loop->min))
      stop(kMatrixPass, loop->name + " has no constant bounds");
    nest_[loop->name] = static_cast<int>(*extent);
    const Stmt body = mutate(loop->body);
    nest_.erase(loop->name);
    // The loops go, and with them the lets that only they could use.
    return nest_.empty() ? multiply_step(product_, ir::Variable::make(Halide::Int(32), thread_))
                         : body;
  }

  Stmt within_step(const Stmt& body) {
    const ir::ScopedValue<bool> inside(in_step_, true);
    return mutate(body);
  }

  Stmt visit(const ir::IfThenElse* op) override {
    const ir::ScopedValue<bool> inside(conditional_, conditional_ || in_step_);
    return IRMutator::visit(op);
  }

  Stmt visit(const ir::Store* op) override {
    if (!nest_.empty() && !is_sums(op->name))
      stop(kMatrixPass, "the product's loops also write " + op->name);
    if (!is_sums(op->name)) return IRMutator::visit(op);
    if (!nest_.empty() && !conditional_) {
      check_product(op);
      ++products;
    } else if (in_step_ || products > 0 || !ir::is_const_zero(op->value)) {
      stop(kMatrixPass, "the sums must start at zero, and change only in a plain nest of loops",
           op->value);
    }
    return ir::Evaluate::make(0);
  }

  // Where an operand's tile has K index `k` of row or column `across`.
  int index_in(const MatrixOperand& operand, int across, int k) const {
    return operand.dense_along_k ? across * depth_ + k
                                 : (across / 64 * depth_ + k) * 64 + across % 64;
  }

  void check_product(const ir::Store* store) const {
    const Expr value = expanded(store->value);
    std::map<std::string, Expr> indices;
    // Each load becomes a variable, so that the rest can be compared with the formula.
    const Expr formula = replace_nodes<ir::Load>(value, [&](const ir::Load* op) -> Expr {
      for (const std::string& func : {product_.sums, product_.a.func, product_.b.func}) {
        if (is_buffer_of(op->name, func) && indices.emplace(func, op->index).second)
          return ir::Variable::make(op->type, func);
      }
      return op;
    });
    const auto factor = [&](const MatrixOperand& operand) {
      return product_.element.widened(ir::Variable::make(product_.element.stored(), operand.func),
                                      target_);
    };
    const auto plain = [](const Expr& term) {
      return ir::simplify(ir::lower_intrinsics(ir::find_intrinsics(term)));
    };
    const Expr sum = ir::Variable::make(Halide::Float(32), product_.sums);
    if (!ir::equal(plain(formula), plain(sum + factor(product_.a) * factor(product_.b)))) {
      stop(kMatrixPass, "the update is not sum + a * b", formula);
    }

    std::map<std::string, int> loops = nest_;
    loops[thread_] = product_.tile.threads();
    int64_t points = 1;
    for (const auto& [name, extent] : loops) points *= extent;
    if (points != int64_t{product_.tile.rows} * product_.tile.columns * depth_)
      stop(kMatrixPass, "the loops do not cover the tile");
    std::mt19937 random(1);
    for (int sample = 0; sample < 100; ++sample) {
      std::map<std::string, Expr> point;
      for (const auto& [name, extent] : loops) point[name] = static_cast<int>(random() % extent);
      const int at = evaluated(expanded(store->index), point);
      const int left = evaluated(indices.at(product_.a.func), point);
      const int k = (product_.a.dense_along_k ? left : left / 64) % depth_;
      if (evaluated(indices.at(product_.sums), point) != at ||
          left != index_in(product_.a, at / product_.tile.columns, k) ||
          evaluated(indices.at(product_.b.func), point) !=
              index_in(product_.b, at % product_.tile.columns, k)) {
        stop(kMatrixPass, "a tile is not laid out as the instructions need", value);
      }
    }
  }

  Expr visit(const ir::Load* op) override {
    if (!is_sums(op->name)) return IRMutator::visit(op);
    if (in_step_ || products == 0) stop(kMatrixPass, "the sums are read before they are complete");
    std::vector<Expr> lanes;
    lanes.reserve(op->type.lanes());
    const Expr index = ir::simplify(expanded(op->index));
    for (int lane = 0; lane < op->type.lanes(); ++lane) {
      lanes.push_back(
          read_sum(own_register(op->type.is_vector() ? ir::extract_lane(index, lane) : index)));
    }
    return ir::Shuffle::make_concat(lanes);
  }

  // The register that `index` means, which must be the same in every thread.
  int own_register(const Expr& index) {
    const MatrixTile& tile = product_.tile;
    const int first = evaluated(index, {{thread_, 0}});
    const Expr shift = ir::simplify(index - first);
    std::vector<int>& shifts = shifts_[shift];
    for (int thread = static_cast<int>(shifts.size()); thread < tile.threads(); ++thread) {
      shifts.push_back(evaluated(shift, {{thread_, thread}}));
    }
    const int number = register_of(tile, 0, first / tile.columns, first % tile.columns);
    for (int thread = 0; thread < tile.threads(); ++thread) {
      const int at = first + shifts[thread];
      if (number < 0 || register_of(tile, thread, at / tile.columns, at % tile.columns) != number) {
        stop(kMatrixPass, "a thread reads a sum that it does not hold", index);
      }
    }
    return number;
  }

  const MatrixProduct& product_;
  const std::string& step_;
  const Halide::Target& target_;
  const int depth_;
  std::string thread_;
  bool in_step_ = false;
  bool conditional_ = false;
  std::map<std::string, int> nest_;  // The product's loops around the node being visited.
  std::map<Expr, std::vector<int>, ir::IRDeepCompare> shifts_;  // Each thread's value of an index.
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

void use_matrix_instructions(const Halide::Pipeline& pipeline, const MatrixProduct& product,
                             const std::string& loop, const Halide::Target& target) {
  check_tile(product);
  add_pass(pipeline, [product, loop, target](const Stmt& statement) {
    return replace_kernel_with_loop(statement, kMatrixPass, loop, [&](const ir::For* kernel) {
      Tensorizer tensorizer(product, loop, target);
      const Stmt result = tensorizer.mutate(Stmt(kernel));
      if (tensorizer.products != 1) stop(kMatrixPass, "expected one update of " + product.sums);
      return result;
    });
  });
}

}  // namespace autokernel::schedules
