#include "schedules/default/cpu.h"
#include "schedules/default/transposition.h"
#include "schedules/passes/transposes.h"

namespace autokernel::schedules::nests {

Stmt in_squares(const Nest& nest, size_t other, Plan& plan) {
  const Loop &across = nest.loops[0], &down = nest.loops[other];
  const int side = std::min(lanes_for(nest.body, plan.target), 16);
  plan.note_loop(across.name, "transposed in registers, in squares of " + std::to_string(side));
  const Loop columns{across.name + ".square", parts_for(across.extent, side)};
  const Loop rows{down.name + ".square", parts_for(down.extent, side)};
  // The last squares overlap those before them.
  Lets lets;
  const Expr left = lets("left", min(columns.variable() * side, across.extent - side));
  const Expr top = lets("top", min(rows.variable() * side, down.extent - side));

  std::vector<Stmt> work;
  std::vector<std::pair<std::string, Halide::Type>> squares;
  const Stmt body = with_crossing_loads_replaced(nest, other, [&](const Expr& load) {
    const std::string square = squares.emplace_back(fresh("square"), load.type()).first;
    for (int i = 0; i < side; ++i) {
      const Expr column = ir::substitute(across.name, left + i, load);
      work.push_back(vector_of(set_element(square, i * side + down.variable() - top, column),
                               down.name, top, side));
    }
    work.push_back(transposed_square(square, load.type().with_lanes(side)));
    return element(square, load.type(), (down.variable() - top) * side + across.variable() - left);
  });
  for (int i = 0; i < side; ++i)
    work.push_back(vector_of(ir::substitute(down.name, top + i, body), across.name, left, side));
  Stmt square = in_order(work);
  for (const auto& [name, type] : squares)
    square = with_buffer(name, type, side * side, square, Halide::MemoryType::Register);

  Nest outer = nest.without(other).without(0);
  outer.body = when(across.extent >= side && down.extent >= side,
                    Nest{{columns, rows}, lets.around(square)}.statement(),
                    Nest{{across, down}, nest.body}.statement());
  return outer.statement();
}

}  // namespace autokernel::schedules::nests
