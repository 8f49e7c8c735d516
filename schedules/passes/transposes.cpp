#include "schedules/passes/transposes.h"

namespace autokernel::schedules {
namespace {

// Undefined unless the loops are such a copy.
Stmt in_squares(const ir::For* outer, const std::string& variable, int lanes) {
  const Stmt nest = without_lets(outer->body);
  const auto* inner = nest.as<ir::For>();
  if (inner == nullptr || !is_loop_over(inner, variable)) return {};
  const Stmt body = without_lets(inner->body);
  const auto* store = body.as<ir::Store>();
  const int64_t width = ir::as_const_int(inner->extent).value_or(1);
  if (store == nullptr || width % lanes != 0 ||
      !ir::is_const_one(step_of(store->index, inner->name)))
    return {};
  std::map<std::string, Expr> unit_strides;
  Expr is_dense = ir::const_true();
  for_each_node<ir::Load>(store->value, [&](const ir::Load* load) {
    const Expr step = step_of(load->index, outer->name);
    if (const auto* stride = step.as<ir::Variable>()) unit_strides[stride->name] = 1;
    is_dense = is_dense && step == 1;
  });
  if (ir::expr_uses_var(is_dense, inner->name) || ir::expr_uses_var(is_dense, outer->name))
    return {};

  const Halide::Type row = store->value.type().with_lanes(lanes);
  const std::string square = ir::unique_name("square");
  const std::string lane = square + ".lane";
  const Expr down = outer->min + variable_of(square + ".down") * lanes;
  const Expr across = inner->min + variable_of(square + ".across") * lanes;
  const auto at = [&](const Expr& value, const Expr& along_outer, const Expr& along_inner) {
    return ir::substitute({{outer->name, down + along_outer}, {inner->name, across + along_inner}},
                          ir::substitute(unit_strides, value));
  };
  std::vector<Stmt> work;
  work.reserve(lanes);
  for (int i = 0; i < lanes; ++i) {
    work.push_back(
        as_one_vector(lane, lanes,
                      ir::Store::make(square, at(store->value, variable_of(lane), i),
                                      i * lanes + variable_of(lane), {}, ir::const_true(), {})));
  }
  work.push_back(transposed_square(square, row));
  for (int i = 0; i < lanes; ++i) {
    work.push_back(ir::Store::make(store->name, load_registers(square, row, i * lanes),
                                   ir::Ramp::make(ir::simplify(at(store->index, i, 0)), 1, lanes),
                                   store->param, ir::const_true(lanes), {}));
  }
  const Expr count = select(ir::simplify(is_dense), max(outer->extent, 0) / lanes, 0);
  const Stmt one_square =
      with_registers(square, row.with_lanes(lanes * lanes), ir::Block::make(work));
  return ir::Block::make(
      serial_loop(square + ".across", 0, static_cast<int>(width / lanes),
                  serial_loop(square + ".down", 0, count, one_square)),
      with_bounds(outer, outer->min + count * lanes, outer->extent - count * lanes, outer->body));
}

}  // namespace

// Swaps ever smaller blocks across the diagonal. Each swap is one or two instructions on x86 and
// ARM.
Stmt transposed_square(const std::string& square, Halide::Type row) {
  std::vector<Stmt> work;
  const int lanes = row.lanes();
  for (int block = lanes / 2; block > 0; block /= 2) {
    std::vector<int> upper(lanes), lower(lanes);
    for (int j = 0; j < lanes; ++j) {
      upper[j] = (j & block) != 0 ? lanes + j - block : j;
      lower[j] = upper[j] + block;
    }
    const std::vector<Expr> pair{ir::Variable::make(row, "upper"),
                                 ir::Variable::make(row, "lower")};
    for (int i = 0; i < lanes; ++i) {
      if ((i & block) != 0) continue;
      const int first = i * lanes, second = (i + block) * lanes;
      const Stmt swap =
          ir::Block::make(store_registers(square, ir::Shuffle::make(pair, upper), first),
                          store_registers(square, ir::Shuffle::make(pair, lower), second));
      work.push_back(
          ir::LetStmt::make("upper", load_registers(square, row, first),
                            ir::LetStmt::make("lower", load_registers(square, row, second), swap)));
    }
  }
  return ir::Block::make(work);
}

void transpose_in_registers(const Halide::Pipeline& pipeline, const std::string& outer,
                            const std::string& inner, int lanes) {
  add_pass(pipeline, [=](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_nodes<ir::For>(statement, [&](const ir::For* loop) -> Stmt {
      const Stmt squares = is_loop_over(loop, outer) ? in_squares(loop, inner, lanes) : Stmt();
      found |= squares.defined();
      return squares.defined() ? squares : loop;
    });
    if (!found) stop("transpose_in_registers", "no loop over " + outer + " is a transposing copy");
    return result;
  });
}

}  // namespace autokernel::schedules
