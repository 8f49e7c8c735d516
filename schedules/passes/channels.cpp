#include "schedules/passes/channels.h"

#include "schedules/passes/inline_ptx.h"

namespace autokernel::schedules {
namespace {

Stmt no_work() { return ir::Evaluate::make(0); }

// PTX takes no constant for an address in shared memory.
Stmt at_barrier(const std::string& text, const std::vector<Expr>& arguments) {
  return ptx("{ .reg .b32 at; .reg .pred yes; mov.b32 at, $0; " + text + " }", arguments);
}

Stmt wait_for(const Expr& barrier, const Expr& round) {
  return at_barrier(
      "again: mbarrier.try_wait.parity.shared::cta.b64 yes, [at], $1; @!yes bra again;",
      {barrier, round});
}

class Producer : public ir::IRMutator {
 public:
  Producer(const std::vector<Channel>& channels, const std::string& loop)
      : channels_(channels), loop_(loop) {}

 private:
  using IRMutator::visit;

  Stmt visit(const ir::Store* /*op*/) override { return no_work(); }
  Stmt visit(const ir::Evaluate* /*op*/) override { return no_work(); }
  Stmt visit(const ir::Free* /*op*/) override { return no_work(); }
  Stmt visit(const ir::Allocate* op) override { return mutate(op->body); }

  Stmt visit(const ir::Block* op) override {
    const Stmt first = mutate(op->first), rest = mutate(op->rest);
    return ir::is_no_op(first) ? rest : ir::is_no_op(rest) ? first : ir::Block::make(first, rest);
  }

  Stmt visit(const ir::LetStmt* op) override {
    const Stmt body = mutate(op->body);
    return ir::stmt_uses_var(body, op->name) ? ir::LetStmt::make(op->name, op->value, body) : body;
  }

  Stmt visit(const ir::For* op) override {
    Stmt body = mutate(op->body);
    if (ir::is_no_op(body)) return body;
    const Stmt loop = with_bounds(op, op->min, op->extent, body);
    return is_loop_over(op, loop_) ? ir::Block::make(wait_for_earlier_kernels(), loop) : loop;
  }

  Stmt visit(const ir::IfThenElse* op) override {
    const Stmt taken = mutate(op->then_case), other = mutate(op->else_case);
    if (ir::is_no_op(taken) && ir::is_no_op(other)) return no_work();
    return ir::IfThenElse::make(op->condition, taken, other);
  }

  Stmt visit(const ir::ProducerConsumer* op) override {
    for (const Channel& each : channels_) {
      if (!op->is_producer || op->name != each.func) continue;
      return each.if_wanted(
          each.slots > 1 ? each.fill() : ir::Block::make(wait_for_earlier_kernels(), each.fill()));
    }
    return mutate(op->body);
  }

  const std::vector<Channel>& channels_;
  const std::string& loop_;
};

}  // namespace

Stmt Channel::advance() const {
  const Expr wraps = slot() == slots - 1;
  return ir::Block::make(store_registers(func + ".place", select(wraps, round() ^ 1, round()), 1),
                         store_registers(func + ".place", select(wraps, 0, slot() + 1), 0));
}

Stmt Channel::counting(const Stmt& role) const {
  return with_registers(func + ".place", Halide::Int(32, 2),
                        ir::Block::make({store_registers(func + ".place", 0, 0),
                                         store_registers(func + ".place", 0, 1), role}));
}

Stmt Channel::if_wanted(const Stmt& work) const {
  return when.defined() ? ir::IfThenElse::make(when, work) : work;
}

Stmt Channel::initialise(int producers, int warps) const {
  const char* const expect = "mbarrier.init.shared::cta.b64 [at], $1;";
  std::vector<Stmt> work;
  for (int at = 0; at < slots; ++at) {
    work.insert(work.end(), {at_barrier(expect, {landed(at), producers}),
                             at_barrier(expect, {freed(at), warps})});
  }
  return ir::Block::make(work);
}

Stmt Channel::fetch(size_t with, int box) const {
  const std::string load = "mov.b32 at, $5; cp.async.bulk.tensor.4d.shared::cluster.global.",
                    operands = "mbarrier::complete_tx::bytes [box], [map, {$1, $2, $3, $4}], [at]";
  const Expr address = start + slot() * bytes + box * rows * row_bytes;
  std::vector<Expr> at = coordinates(box);
  at.push_back(landed(slot()));
  if (windows.empty()) return move_box(with, load + operands + ";", address, at);

  // The engine takes the first window's corner, and how far from that the tap is.
  Expr rest = Halide::cast<uint32_t>(at[1]);
  for (size_t axis = 0; axis < 2; ++axis) at.push_back(at[2 + axis] * windows[axis].dilation);
  for (size_t axis = 0; axis < 2; ++axis) {
    const WindowAxis& along = windows[axis];
    const Expr count = max(Halide::cast<uint32_t>(along.outputs), 1);
    at[1 + axis] = Halide::cast<int>(rest % count) * along.stride - along.pad;
    rest /= count;
  }
  at[3] = Halide::cast<int>(rest);
  return move_box(with,
                  ".reg .b16 across, down; cvt.u16.u32 across, $6; cvt.u16.u32 down, $7; " + load +
                      "im2col." + operands + ", {across, down};",
                  address, at);
}

Stmt Channel::fill() const {
  const auto copy = [&](size_t with, const Expr& count_of_bytes) {
    std::vector<Stmt> work{at_barrier("mbarrier.arrive.expect_tx.shared::cta.b64 _, [at], $1;",
                                      {landed(slot()), count_of_bytes})};
    for (int box = 0; box < count(); ++box) work.push_back(fetch(with, box));
    return ir::Block::make(work);
  };
  Stmt copies = copy(map, bytes);
  if (last_map) {
    const Expr is_last = last_rows() < rows && origin[1 - dense_axis] + last_rows() == height();
    copies = ir::IfThenElse::make(is_last, copy(*last_map, last_rows() * row_bytes), copies);
  }
  // A new barrier passes a wait for the round before its first. An addend's slot is freed ahead of
  // each use.
  return ir::Block::make(
      {wait_for(freed(slot()), when.defined() ? round() : round() ^ 1), copies, advance()});
}

Stmt Channel::wait_until_landed() const { return wait_for(landed(slot()), round()); }

Stmt Channel::release(const Expr& at, const Expr& lane) const {
  return at_barrier("setp.eq.s32 yes, $1, 0; @yes mbarrier.arrive.shared::cta.b64 _, [at];",
                    {freed(at), lane});
}

std::string map_name(size_t map) { return "tile_map" + std::to_string(map); }

Stmt move_box(size_t map, const std::string& instruction, const Expr& address,
              std::vector<Expr> arguments) {
  arguments.insert(arguments.begin(), address);
  return ptx("{ .reg .b32 at, box; mov.b32 box, $0; .reg .b64 map; mov.b64 map, " + map_name(map) +
                 "; cvta.param.u64 map, map; " + instruction + " }",
             arguments);
}

Stmt wait_for_earlier_kernels() { return ptx("griddepcontrol.wait;"); }

Stmt producer_of(const Stmt& body, const std::vector<Channel>& channels, const std::string& loop) {
  Stmt copies = Producer(channels, loop).mutate(body);
  bool reads_buffers = false;
  for_each_node<ir::Load>(copies,
                          [&](const ir::Load* op) { reads_buffers |= op->param.defined(); });
  for (const Channel& each : channels) copies = each.counting(copies);
  return ir::Block::make(reads_buffers ? wait_for_earlier_kernels() : no_work(), copies);
}

}  // namespace autokernel::schedules
