#include "schedules/passes/matrix_instructions.h"

#include <random>

#include "schedules/passes/matrix_ptx.h"
#include "schedules/passes/thread_indices.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kMatrixPass = "use_matrix_instructions";

void check_tile(const MatrixProduct& product) {
  const MatrixTile& tile = product.tile;
  const bool whole =
      tile.warp_rows > 0 && tile.warp_columns > 0 && tile.rows % tile.warp_rows == 0 &&
      tile.columns % tile.warp_columns == 0 && tile.warp_rows % 16 == 0 &&
      tile.warp_columns % (tile.by_warp_groups || product.b.in_fragments ? 8 : 16) == 0;
  const bool suits_groups = tile.warp_rows == 16 && tile.warp_columns == tile.columns &&
                            tile.rows % 64 == 0 && tile.columns <= 256;
  if (!whole || (tile.by_warp_groups && !suits_groups))
    stop(kMatrixPass, "the instructions have no such tile");
  if (product.element.type.bits() != 16 && !(product.a.dense_along_k && product.b.dense_along_k))
    stop(kMatrixPass, "TF32 and bytes must be dense along K");
  if ((product.a.in_fragments || product.b.in_fragments) &&
      (product.element.type.bits() != 16 || tile.warp_columns != tile.columns))
    stop(kMatrixPass, "fragments need 16 bits and whole rows");
  if (product.b.in_fragments && tile.by_warp_groups)
    stop(kMatrixPass, "wgmma reads B from shared memory");
}

class Tensorizer : public ScopedMutator {
 public:
  Tensorizer(const Stmt& kernel, const MatrixProduct& product, const std::string& step,
             const Halide::Target& target)
      : product_(product),
        step_(step),
        target_(target),
        threads_(thread_loop_of(kernel, kMatrixPass)) {
    if (!ir::is_const(threads_->extent, product.tile.threads()))
      stop(kMatrixPass, "expected one loop over the tile's threads", threads_->extent);
  }

  int products = 0;

 private:
  using ScopedMutator::visit;

  MatrixStep step() const {
    return {variable_of(threads_->name), overwrites_, starts_in_step_ || product_.a.in_fragments};
  }

  bool is_sums(const std::string& buffer) const { return is_buffer_of(buffer, product_.sums); }

  Stmt visit(const ir::For* loop) override {
    std::vector<const ir::Store*> stores;
    for_each_node<ir::Store>(loop->body, [&](const ir::Store* op) { stores.push_back(op); });
    if (stores.size() != 1 || !is_sums(stores[0]->name)) {
      const bool is_step = is_loop_over(loop, step_);
      const ir::ScopedValue<bool> inside(in_step_, in_step_ || is_step);
      const Stmt result = IRMutator::visit(loop);
      return is_step ? around_steps(product_, step(), result) : result;
    }
    if (ir::is_const_zero(stores[0]->value)) {
      starts_in_step_ = in_step_;
      overwrites_ = in_step_;
      return in_step_ ? ir::Evaluate::make(0) : zero_sums(product_);
    }
    if (!in_step_ || products > 0)
      stop(kMatrixPass, "the sums must start at zero, or in fragments", stores[0]->value);
    const auto extent = ir::as_const_int(loop->extent);
    if (!extent || !ir::is_const_zero(loop->min))
      stop(kMatrixPass, loop->name + " has no constant bounds");
    nest_.emplace_back(loop->name, static_cast<int>(*extent));
    Stmt body = mutate(loop->body);
    nest_.pop_back();
    // The loops go, and with them the lets that only they could use.
    if (!nest_.empty()) return body;
    return multiply_step(product_, step());
  }

  Stmt visit(const ir::IfThenElse* op) override {
    if (!nest_.empty()) stop(kMatrixPass, "the product's loops have a condition", op->condition);
    return IRMutator::visit(op);
  }

  Stmt visit(const ir::Store* op) override {
    if (nest_.empty()) {
      starts_in_step_ |= is_sums(op->name) && in_step_ && products == 0;
      return IRMutator::visit(op);
    }
    check_product(op);
    ++products;
    return op;
  }

  // Where an operand's tile has K index `k` of row or column `across`, of `extent`.
  int index_in(const MatrixOperand& operand, int extent, int across, int k) const {
    const int row = kMatrixRowBytes / product_.element.type.bytes();
    if (operand.in_fragments) return across * product_.depth + k;
    return operand.dense_along_k ? (k / row * extent + across) * row + k % row
                                 : (across / row * product_.depth + k) * row + across % row;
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
    const bool has_bytes = product_.element.type.bits() == 8;
    const auto factor = [&](const MatrixOperand& operand) {
      if (has_bytes)
        return Halide::cast<int>(ir::Variable::make(
            &operand == &product_.a ? product_.element.type : Halide::Int(8), operand.func));
      return product_.element.widened(ir::Variable::make(product_.element.stored(), operand.func),
                                      target_);
    };
    const auto plain = [](const Expr& term) {
      return ir::simplify(ir::lower_intrinsics(ir::find_intrinsics(term)));
    };
    const Expr sum =
        ir::Variable::make(has_bytes ? Halide::Int(32) : Halide::Float(32), product_.sums);
    if (!ir::equal(plain(formula), plain(sum + factor(product_.a) * factor(product_.b))))
      stop(kMatrixPass, "the update is not sum + a * b", formula);

    const MatrixTile& tile = product_.tile;
    int64_t points = tile.threads();
    for (const auto& [name, extent] : nest_) points *= extent;
    if (points != int64_t{tile.rows} * tile.columns * product_.depth ||
        nest_.back().second != product_.depth)
      stop(kMatrixPass, "the loops do not cover the tile");
    std::mt19937 random(1);
    const Expr place = expanded(store->index);
    for (int sample = 0; sample < 100; ++sample) {
      LoopPoint point{{threads_->name, static_cast<int>(random() % tile.threads())}};
      int k = 0;
      for (const auto& [name, extent] : nest_)
        point[name] = k = static_cast<int>(random() % extent);
      const auto found = [&](const std::string& func) {
        return index_at(indices.at(func), point, kMatrixPass);
      };
      const int at = index_at(place, point, kMatrixPass);
      const int warps_before = product_.b.in_fragments ? at / tile.columns / tile.warp_rows : 0;
      if (found(product_.sums) != at ||
          found(product_.a.func) != index_in(product_.a, tile.rows, at / tile.columns, k) ||
          found(product_.b.func) != index_in(product_.b, tile.columns,
                                             warps_before * tile.columns + at % tile.columns, k))
        stop(kMatrixPass, "a tile is not laid out as the instructions need", value);
    }
  }

  Expr visit(const ir::Load* op) override {
    if (is_sums(op->name) && !starts_in_step_ && (in_step_ || products == 0))
      stop(kMatrixPass, "the sums are read before they are complete");
    return IRMutator::visit(op);
  }

  const MatrixProduct& product_;
  const std::string& step_;
  const Halide::Target& target_;
  const ir::For* threads_;
  bool in_step_ = false, starts_in_step_ = false, overwrites_ = false;
  std::vector<std::pair<std::string, int>> nest_;  // The product's loops, outermost first.
};

}  // namespace

void leave_to_matrix_instructions(Halide::Stage stage, const Halide::Var& column,
                                  const Halide::Var& row, const Halide::Var& thread,
                                  const MatrixTile& tile,
                                  const std::vector<Halide::RVar>& k_and_step) {
  const Halide::Var point("point");
  std::vector<Halide::VarOrRVar> loops{point, thread};
  if (!k_and_step.empty()) loops.insert(loops.begin(), k_and_step[0]);
  if (k_and_step.size() > 1) loops.emplace_back(k_and_step[1]);
  stage.fuse(column, row, point)
      .split(point, point, thread, tile.threads(), Halide::TailStrategy::RoundUp)
      .reorder(loops)
      .gpu_threads(thread)
      .never_partition_all();
}

void use_matrix_instructions(const Halide::Pipeline& pipeline, const MatrixProduct& given,
                             const std::string& loop, const Halide::Target& target) {
  MatrixProduct product = given;
  if (product.depth == 0) product.depth = kMatrixRowBytes / product.element.type.bytes();
  check_tile(product);
  add_pass(pipeline, [product, loop, target](const Stmt& statement) {
    return replace_kernel_with_loop(statement, kMatrixPass, loop, [&](const ir::For* kernel) {
      Tensorizer tensorizer(kernel, product, loop, target);
      const Stmt multiplied = tensorizer.mutate(Stmt(kernel));
      if (tensorizer.products != 1) stop(kMatrixPass, "expected one update of " + product.sums);
      Stmt result = in_fragments(multiplied, product.sums, product.tile);
      if (product.a.in_fragments)
        result = in_fragments(result, product.a.func, fragments_of_a(product.tile, product.depth));
      if (product.b.in_fragments)
        result = in_fragments(result, product.b.func, fragments_of_b(product.tile, product.depth));
      return result;
    });
  });
}

}  // namespace autokernel::schedules
