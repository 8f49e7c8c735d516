#include "schedules/passes/persistent_blocks.h"

#include "schedules/passes/gpu_fixes.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kPersistentPass = "keep_blocks_running";

Expr unsigned_of(const Expr& count) { return Halide::cast<uint32_t>(count); }

// A loop that repeats all that lies between the loops over blocks and the loop over threads.
class TileLoop {
 public:
  TileLoop(const ir::For* kernel, const Dealing& dealing)
      : in_pairs_(dealing.in_pairs.defined() ? dealing.in_pairs : ir::const_false()) {
    Stmt inner = kernel;
    while (inner.as<ir::For>() == nullptr ||
           inner.as<ir::For>()->for_type == ir::ForType::GPUBlock) {
      layers_.push_back(inner);
      inner = body_of(inner);
    }
    threads_ = inner.as<ir::For>();
    for (const Stmt& layer : layers_) {
      if (const auto* loop = layer.as<ir::For>()) tiles_ *= (across_ = loop)->extent;
    }
    blocks_ = min(select(in_pairs_, (tiles_ + 1) / 2, tiles_), max(dealing.blocks, 1));
  }

  Stmt rewritten() const {
    const std::string tiles = ir::unique_name("tiles"), blocks = ir::unique_name("blocks"),
                      round = ir::unique_name("tile_round"),
                      block = ir::unique_name("persistent") + ir::gpu_block_name(0);
    const Expr count = variable_of(blocks);
    const Expr shift = select(in_pairs_, 1, 0), turn = variable_of(round) >> shift;
    const Expr seat = select((turn & 1) == 0, variable_of(block), count - 1 - variable_of(block));
    const Expr dealt = ((turn * count + seat) << shift) + (variable_of(round) & shift);
    const Expr rounds = ((variable_of(tiles) - 1) / (count << shift) + 1) << shift;
    Expr rest = unsigned_of(variable_of(tiles) - 1 - dealt);

    // The next tile may write the shared memory that this one reads.
    Stmt body = ir::Block::make(threads_->body, barrier());
    std::vector<const ir::Allocate*> shared;
    int axis = 0;
    for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
      if (const auto* loop = layer->as<ir::For>()) {
        const Expr extent = max(unsigned_of(loop->extent), 1);
        Expr index = Halide::cast<int>(rest % extent);
        if (axis++ == 1) {
          const Expr from_end = (loop->extent - 1 - index) >> 1;
          index = select(!in_pairs_, index, ((loop->extent - index) & 1) == 1,
                         loop->extent - 1 - from_end, from_end);
        }
        body = ir::LetStmt::make(loop->name, loop->min + index, body);
        rest /= extent;
      } else if (const auto* let = layer->as<ir::LetStmt>()) {
        body = ir::LetStmt::make(let->name, let->value, body);
      } else if (const auto* guard = layer->as<ir::IfThenElse>()) {
        body = ir::IfThenElse::make(guard->condition, body);
      } else if (const auto* memory = layer->as<ir::Allocate>()) {
        shared.push_back(memory);
      }
    }
    body = with_bounds(threads_, threads_->min, threads_->extent,
                       ir::For::make(round, 0, rounds, ir::ForType::Serial,
                                     Halide::Partition::Never, threads_->device_api,
                                     ir::IfThenElse::make(dealt < variable_of(tiles), body)));
    for (const ir::Allocate* memory : shared) {
      body = ir::Allocate::make(memory->name, memory->type, memory->memory_type, memory->extents,
                                memory->condition, body);
    }
    body = ir::For::make(block, 0, count, ir::ForType::GPUBlock, Halide::Partition::Never,
                         across_->device_api, body);
    return ir::LetStmt::make(tiles, tiles_, ir::LetStmt::make(blocks, blocks_, body));
  }

 private:
  static Stmt body_of(const Stmt& layer) {
    if (const auto* loop = layer.as<ir::For>()) return loop->body;
    if (const auto* let = layer.as<ir::LetStmt>()) return let->body;
    if (const auto* memory = layer.as<ir::Allocate>()) return memory->body;
    if (const auto* guard = layer.as<ir::IfThenElse>(); guard && !guard->else_case.defined())
      return guard->then_case;
    const auto* block = layer.as<ir::Block>();
    if (block == nullptr || !accesses_in(block->rest).empty())
      stop(kPersistentPass, "a block does more than run its threads");
    return block->first;
  }

  std::vector<Stmt> layers_;  // Around the threads, outermost first.
  const ir::For *threads_ = nullptr, *across_ = nullptr;
  Expr in_pairs_, tiles_ = 1, blocks_;
};

}  // namespace

void keep_blocks_running(const Halide::Pipeline& pipeline, const std::string& variable,
                         const Dealing& dealing) {
  add_pass(pipeline, [variable, dealing](const Stmt& statement) {
    return replace_kernel_with_loop(statement, kPersistentPass, variable,
                                    [&](const ir::For* kernel) {
                                      // A tile's place is about to become too involved for a proof.
                                      const Stmt checked = without_proven_checks(kernel);
                                      return TileLoop(checked.as<ir::For>(), dealing).rewritten();
                                    });
  });
}

}  // namespace autokernel::schedules
