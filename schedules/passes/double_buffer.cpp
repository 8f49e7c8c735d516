#include "schedules/passes/double_buffer.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kDoubleBufferPass = "double_buffer";

struct Fetch {
  std::string registers;
  Expr load;
};

// Rewrites one step, and collects the loads that it takes out.
class StepRewriter : public ScopedMutator {
 public:
  StepRewriter(const ir::For* loop, std::string shared) : loop_(loop), shared_(std::move(shared)) {
    bool reading = false;
    for (const Access& access : accesses_in(loop->body)) {
      if (access.buffer != shared_) continue;
      if (access.is_store && reading)
        stop(kDoubleBufferPass, "shared memory is filled after it is read");
      reading |= !access.is_store;
      stores_left_ += access.is_store ? 1 : 0;
    }
    if (stores_left_ == 0) stop(kDoubleBufferPass, loop->name + " does not fill shared memory");
  }

  const std::vector<Fetch>& fetches() const { return fetches_; }

  Stmt fetch_step(const Expr& step) const {
    std::vector<Stmt> loads;
    loads.reserve(fetches_.size());
    for (const Fetch& fetch : fetches_) {
      const Expr load = ir::substitute(loop_->name, step, fetch.load);
      loads.push_back(store_registers(fetch.registers, ir::common_subexpression_elimination(load)));
    }
    return ir::Block::make(loads);
  }

 private:
  using ScopedMutator::visit;

  Expr visit(const ir::Load* op) override {
    if (!op->param.defined()) return IRMutator::visit(op);
    if (conditional_ || stores_left_ == 0 || reads_memory(expanded(op->index))) {
      stop(kDoubleBufferPass, "an input is read for something other than filling shared memory",
           op);
    }
    fetches_.push_back({ir::unique_name(op->name + "_ahead"), expanded(op)});
    return load_registers(fetches_.back().registers, op->type);
  }

  Stmt visit(const ir::Store* op) override {
    Stmt store = IRMutator::visit(op);
    if (op->name != shared_) return store;
    if (conditional_)
      stop(kDoubleBufferPass, "shared memory is filled under a condition or in a loop");
    if (--stores_left_ > 0) return store;
    const Expr next =
        min(ir::Variable::make(Halide::Int(32), loop_->name) + 1, loop_->min + loop_->extent - 1);
    return ir::Block::make({store, barrier(), fetch_step(next)});
  }

  Expr visit(const ir::Call* op) override {
    return op->is_intrinsic(ir::Call::gpu_thread_barrier) ? Expr(0) : IRMutator::visit(op);
  }

  template <class Op>
  Stmt visit_conditional(const Op* op) {
    const ir::ScopedValue<bool> inside(conditional_, true);
    return IRMutator::visit(op);
  }
  Stmt visit(const ir::IfThenElse* op) override { return visit_conditional(op); }
  Stmt visit(const ir::For* op) override { return visit_conditional(op); }

  const ir::For* loop_;
  std::string shared_;
  int stores_left_ = 0;
  bool conditional_ = false;
  std::vector<Fetch> fetches_;
};

Stmt pipelined(const ir::For* loop, const std::string& shared, int size) {
  StepRewriter rewriter(loop, shared);
  const Expr copy = (ir::Variable::make(Halide::Int(32), loop->name) & 1) * size;
  const Stmt body = shift_accesses(rewriter.mutate(loop->body), shared, copy);
  Stmt result = ir::Block::make(rewriter.fetch_step(loop->min),
                                with_bounds(loop, loop->min, loop->extent, body));
  for (const Fetch& fetch : rewriter.fetches()) {
    result = with_registers(fetch.registers, fetch.load.type(), result);
  }
  return ir::IfThenElse::make(loop->extent > 0, result);
}

}  // namespace

void double_buffer(const Halide::Pipeline& pipeline, const std::string& variable) {
  add_pass(pipeline, [variable](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_nodes<ir::Allocate>(statement, [&](const ir::Allocate* op) -> Stmt {
      if (op->memory_type != Halide::MemoryType::GPUShared) return op;
      // The second copy is as aligned as the first.
      const int size = (op->constant_allocation_size() + 15) / 16 * 16;
      if (size == 0) stop(kDoubleBufferPass, "the size of shared memory is not constant");
      const Stmt body = replace_nodes<ir::For>(op->body, [&](const ir::For* loop) -> Stmt {
        if (!is_loop_over(loop, variable)) return loop;
        found = true;
        return pipelined(loop, op->name, size);
      });
      return ir::Allocate::make(op->name, op->type, op->memory_type, {2 * size}, op->condition,
                                body);
    });
    if (!found)
      stop(kDoubleBufferPass, "there is no loop over " + variable + " that uses shared memory");
    return result;
  });
}

}  // namespace autokernel::schedules
