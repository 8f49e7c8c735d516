#include "schedules/passes/prefetch.h"

namespace autokernel::schedules {
namespace {

constexpr int kLineBytes = 64;

Expr variable_of(const std::string& name) { return ir::Variable::make(Halide::Int(32), name); }

Stmt prefetch(const Access& load, const Expr& index) {
  return ir::Evaluate::make(ir::Call::make(
      load.type.element_of(), ir::Call::prefetch,
      {ir::Variable::make(Halide::Handle(), load.buffer), index, 1, kLineBytes / load.type.bytes()},
      ir::Call::Intrinsic));
}

class AheadOfLoads : public ScopedMutator {
 public:
  AheadOfLoads(const std::string& input, const std::string& loop, int distance)
      : input_(input), loop_(loop), distance_(distance) {}

  bool found = false;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::Store* store) override {
    Stmt result = store;
    for (const Access& access : accesses_in(with_lets_filled_in(store))) {
      const auto* ramp = access.index.as<ir::Ramp>();
      if (access.buffer != input_ || ramp == nullptr || !ir::is_const_one(ramp->stride)) continue;
      const Expr later = ir::substitute(loop_, variable_of(loop_) + distance_, ramp->base);
      result = ir::Block::make(prefetch(access, later), result);
      found = true;
    }
    return result;
  }

  Stmt with_lets_filled_in(const ir::Store* store) const {
    return ir::Evaluate::make(ir::common_subexpression_elimination(expanded(store->value)));
  }

  const std::string& input_;
  const std::string& loop_;
  int distance_;
};

}  // namespace

void prefetch_ahead(const Halide::Pipeline& pipeline, const std::string& input,
                    const std::string& variable, int distance) {
  add_pass(pipeline, [=](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_nodes<ir::For>(statement, [&](const ir::For* loop) -> Stmt {
      if (!is_loop_over(loop, variable)) return loop;
      AheadOfLoads inserter(input, loop->name, distance);
      const Stmt body = inserter.mutate(loop->body);
      found |= inserter.found;
      return with_bounds(loop, loop->min, loop->extent, body);
    });
    if (!found) stop("prefetch_ahead", "no loop over " + variable + " loads vectors of " + input);
    return result;
  });
}

}  // namespace autokernel::schedules
