#include "schedules/passes/block_order.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kPass = "order_blocks_in_bands";

Stmt in_bands(const ir::For* kernel, int rows) {
  std::vector<const ir::For*> blocks;
  for_each_node<ir::For>(Stmt(kernel), [&](const ir::For* loop) {
    if (loop->for_type == ir::ForType::GPUBlock) blocks.push_back(loop);
  });
  if (blocks.size() < 2) stop(kPass, "there are not two loops over blocks");
  const ir::For *down = blocks[blocks.size() - 2], *across = blocks.back();
  if (!down->body.same_as(across) || ir::expr_uses_var(across->extent, down->name))
    stop(kPass, "the blocks are not a rectangle");
  const auto count = [](const Expr& value) { return Halide::cast<uint32_t>(value); };
  const Expr row = count(variable_of(down->name) - down->min);
  const Expr first_row = row / rows * rows;
  // Each height is the same for all blocks, which makes a division by it cheap.
  const Expr is_whole = first_row + rows <= count(down->extent),
             last = max(count(down->extent) % rows, 1);
  const Expr place =
      (row - first_row) * count(across->extent) + count(variable_of(across->name) - across->min);
  const std::string x = ir::unique_name("banded_column"), y = ir::unique_name("banded_row");
  Stmt body =
      ir::substitute({{across->name, variable_of(x)}, {down->name, variable_of(y)}}, across->body);
  const Expr first_column = select(is_whole, place / 2 / rows, place / 2 / last) * 2;
  const Expr in_pair = place - first_column * select(is_whole, count(rows), last);
  const Expr has_partner = count(first_column + 1 < count(across->extent));
  body = ir::LetStmt::make(
      x, across->min + Halide::cast<int>(first_column + (in_pair & has_partner)), body);
  body = ir::LetStmt::make(y, down->min + Halide::cast<int>(first_row + (in_pair >> has_partner)),
                           body);
  return replace_nodes<ir::For>(Stmt(kernel), [&](const ir::For* loop) {
    return loop->name == across->name ? with_bounds(loop, loop->min, loop->extent, body)
                                      : Stmt(loop);
  });
}

}  // namespace

void order_blocks_in_bands(const Halide::Pipeline& pipeline, const std::string& variable,
                           int rows) {
  add_pass(pipeline, [variable, rows](const Stmt& statement) {
    return replace_kernel_with_loop(statement, kPass, variable,
                                    [&](const ir::For* kernel) { return in_bands(kernel, rows); });
  });
}

}  // namespace autokernel::schedules
