#include "schedules/passes/block_tiles.h"

#include "schedules/passes/dot_tiles.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kBlockTiles = "use_block_tiles";

class BlockUpdate {
 public:
  explicit BlockUpdate(Stmt update) : update_(update) {
    for (const auto* loop = update.as<ir::For>(); loop != nullptr; loop = update.as<ir::For>()) {
      loops_.insert(loops_.begin(), loop);
      update = loop->body;
    }
    const auto* store = update.as<ir::Store>();
    if (store == nullptr || loops_.size() < 4 || !ir::is_const(loops_[kColumn]->extent, 32) ||
        !ir::is_const(loops_[kRow]->extent, 32))
      stop(kBlockTiles, "the loops are not those of one tile");
    for (const Access& access : accesses_in(store))
      (access.buffer == store->name                          ? sums_
       : ir::expr_uses_var(access.index, loops_[kRow]->name) ? a_
                                                             : b_) = access;
    if (!a_.index.defined() || !b_.index.defined() || !ir::is_const_one(step(a_, kWord)) ||
        !ir::is_const_one(step(b_, kColumn)) || !ir::is_const_one(step(sums_, kColumn)))
      stop(kBlockTiles, "the update does not multiply a row's words by a column's", store->value);
  }

  // Registers 0 to 3 hold the sums, 4 and 5 rows of A, and 6 and 7 columns of B.
  Stmt in_tiles(const Expr& words) const {
    const std::string name = ir::unique_name("tile_step");
    const Expr word = variable_of(name) * 16;
    std::vector<Stmt> work, products, stores;
    for (int down = 0; down < 2; ++down) {
      const Expr a = tile_register(4 + down);
      products.push_back(
          amx("tileloadd64", {a, address(a_, word + 16 * down * step(a_, kRow)), pitch(a_, kRow)}));
      for (int across = 0; across < 2; ++across) {
        const Expr sum = tile_register(2 * down + across), b = tile_register(6 + across);
        if (down == 0)
          products.push_back(
              amx("tileloadd64",
                  {b, address(b_, word * step(b_, kWord) + 16 * across), pitch(b_, kWord)}));
        work.push_back(amx("tilezero", {sum}));
        products.push_back(amx("tdpbssd", {sum, a, b}));
        stores.push_back(amx(
            "tilestored64",
            {sum, address(sums_, 16 * (down * step(sums_, kRow) + across)), pitch(sums_, kRow)}));
      }
    }
    work.push_back(serial_loop(name, 0, max(words / 16, 1), ir::Block::make(products)));
    work.insert(work.end(), stores.begin(), stores.end());
    return with_bounds(loops_.back(), loops_.back()->min, loops_.back()->extent,
                       ir::Block::make(work));
  }

 private:
  enum Loop : uint8_t { kColumn, kRow, kWord };

  Expr step(const Access& access, Loop loop) const {
    return step_of(access.index, loops_[loop]->name);
  }
  Expr pitch(const Access& access, Loop loop) const {
    return cast(Halide::Int(64), step(access, loop)) * 4;
  }

  // So many words past the block's first.
  Expr address(const Access& access, const Expr& further) const {
    Expr index = access.index + further;
    for (size_t i = 0; i + 1 < loops_.size(); ++i)
      index = ir::substitute(loops_[i]->name, loops_[i]->min, index);
    return address_of(access.buffer, cast(Halide::Int(64), ir::simplify(index)) * 4);
  }

  Stmt update_;
  std::vector<const ir::For*> loops_;  // From the inside.
  Access a_{}, b_{}, sums_{};
};

}  // namespace

void use_block_tiles(const Halide::Pipeline& pipeline, const std::string& sums, const Expr& words) {
  add_pass(pipeline, [sums, words](const Stmt& statement) {
    bool found = false;
    const Stmt tiled =
        replace_nodes<ir::ProducerConsumer>(statement, [&](const ir::ProducerConsumer* op) -> Stmt {
          if (!op->is_producer || op->name != sums) return op;
          const Stmt body = without_any_lets(op->body);
          const auto* stages = body.as<ir::Block>();
          if (stages == nullptr) stop(kBlockTiles, sums + " has no update");
          found = true;
          return ir::ProducerConsumer::make_produce(sums,
                                                    BlockUpdate(stages->rest).in_tiles(words));
        });
    if (!found) stop(kBlockTiles, sums + " is not computed");
    return replace_nodes<ir::For>(tiled, [&](const ir::For* loop) -> Stmt {
      if (loop->for_type != ir::ForType::Parallel) return loop;
      return with_bounds(loop, loop->min, loop->extent,
                         with_tiles_configured(loop->body, min(words, 16)));
    });
  });
}

}  // namespace autokernel::schedules
