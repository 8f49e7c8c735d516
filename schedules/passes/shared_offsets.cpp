#include "schedules/passes/shared_offsets.h"

#include "schedules/passes/row_starts.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kPass = "share_row_offsets";

class SharedOffsets : public ScopedMutator {
 public:
  explicit SharedOffsets(const std::string& buffer) : buffer_(buffer) {}

  std::vector<std::pair<std::string, Expr>> starts;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::For* loop) override {
    loops_.push_back(loop->name);
    Stmt result = IRMutator::visit(loop);
    loops_.pop_back();
    return result;
  }

  Expr visit(const ir::Load* load) override {
    if (load->name != buffer_) return load;
    const Expr index = expanded(load->index);
    Expr start = index, offset = 0, inner = 0;
    for (const std::string& loop : loops_) {
      const Expr step = step_of(index, loop);
      const auto moves_it = [&](const std::string& any) { return ir::expr_uses_var(step, any); };
      if (std::any_of(loops_.begin(), loops_.end(), moves_it))
        stop(kPass, "a row does not move in fixed steps", step);
      (loop == loops_.back() ? inner : offset) += variable_of(loop) * step;
      start = ir::substitute(loop, 0, start);
    }
    if (offset_.defined() && !ir::equal(offset + inner, offset_))
      stop(kPass, "the rows move differently", offset);
    offset_ = offset + inner;
    starts.emplace_back(ir::unique_name("row_start"), ir::simplify(start));
    return ir::Load::make(load->type, load->name,
                          fenced(variable_of(starts.back().first) + offset) + inner, load->image,
                          load->param, load->predicate, {});
  }

  const std::string& buffer_;
  std::vector<std::string> loops_;
  Expr offset_;
};

}  // namespace

void share_row_offsets(const Halide::Pipeline& pipeline, const std::string& buffer,
                       const std::string& variable) {
  add_pass(pipeline, [buffer, variable](const Stmt& statement) {
    return replace_loops(statement, kPass, variable, [&](const ir::For* loop) {
      SharedOffsets offsets(buffer);
      Stmt result = offsets.mutate(Stmt(loop));
      if (offsets.starts.empty()) stop(kPass, variable + " does not read " + buffer);
      for (const auto& [name, start] : offsets.starts)
        result = ir::LetStmt::make(name, start, result);
      return result;
    });
  });
}

}  // namespace autokernel::schedules
