// What the lowering passes share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "Halide.h"

namespace autokernel::schedules {

namespace ir = Halide::Internal;
using Halide::Expr;
using ir::Stmt;

// Runs `pass` on the pipeline's statement, after Halide's last simplification.
void add_pass(Halide::Pipeline pipeline, std::function<Stmt(const Stmt&)> pass);

// Stops the build: a pass did not find the pattern that it relies on.
[[noreturn]] void stop(const std::string& pass, const std::string& problem, const Expr& at = {});

inline Expr variable_of(const std::string& name) {
  return ir::Variable::make(Halide::Int(32), name);
}

// Lowering adds parts to a loop's name, around that of its variable.
bool is_loop_over(const ir::For* loop, const std::string& variable);

// On a GPU, lowering adds a number to the name of a Func's buffer.
bool is_buffer_of(const std::string& buffer, const std::string& func);

// Replaces each loop over `variable`. `pass` stops the build if there is none.
Stmt replace_loops(const Stmt& statement, const std::string& pass, const std::string& variable,
                   const std::function<Stmt(const ir::For*)>& replace);

Stmt with_bounds(const ir::For* loop, Expr min, Expr extent, Stmt body);

Stmt serial_loop(const std::string& name, Expr min, Expr extent, Stmt body);

// Tells LLVM which way a CPU's branch goes, so that it keeps its registers for that side.
Expr usually(const Expr& condition);

// `body` with `lane`, a variable of it, running from 0 to `lanes` as one vector.
Stmt as_one_vector(const std::string& lane, int lanes, const Stmt& body,
                   Halide::DeviceAPI device = Halide::DeviceAPI::None);

// How much `index` grows when `variable` does by one.
Expr step_of(const Expr& index, const std::string& variable);

// A pointer so far into a buffer.
Expr address_of(const std::string& buffer, const Expr& bytes);

bool reads_memory(const Expr& value);

// Knows the lets around the node being visited.
class ScopedMutator : public ir::IRMutator {
 protected:
  using IRMutator::visit;
  Stmt visit(const ir::LetStmt* op) override;
  Expr visit(const ir::Let* op) override;

  // `value` with every enclosing let filled in.
  Expr expanded(Expr value) const;

 private:
  std::vector<std::pair<std::string, Expr>> lets_;
};

struct Access {
  std::string buffer;
  Expr index;  // With the statement's own lets filled in.
  Halide::Type type;
  bool is_store;
};

// In the order in which they happen.
std::vector<Access> accesses_in(const Stmt& statement);

// Calls `visit` on each node of type Node, outermost first.
template <class Node, class Root>
void for_each_node(const Root& root, const std::function<void(const Node*)>& visit) {
  struct Finder : ir::IRGraphVisitor {
    const std::function<void(const Node*)>* found = nullptr;
    using IRGraphVisitor::visit;
    void visit(const Node* node) override {
      (*found)(node);
      IRGraphVisitor::visit(node);
    }
  } finder;
  finder.found = &visit;
  root.accept(&finder);
}

// Replaces each node of type Node, innermost first, with what `replace` returns for it.
template <class Node, class Root, class Replace>
Root replace_nodes(const Root& root, Replace&& replace) {
  using Result = std::conditional_t<std::is_base_of_v<ir::BaseExprNode, Node>, Expr, Stmt>;
  struct Replacer : ir::IRMutator {
    std::function<Result(const Node*)> replacement;
    using IRMutator::visit;
    Result visit(const Node* node) override {
      const Result inner = IRMutator::visit(node);
      const Node* same_kind = inner.template as<Node>();
      return same_kind != nullptr ? replacement(same_kind) : inner;
    }
  } replacer;
  replacer.replacement = replace;
  return replacer.mutate(root);
}

// `statement` with its leading lets filled in.
Stmt without_lets(const Stmt& statement);

// `statement` with all its lets filled in.
Stmt without_any_lets(const Stmt& statement);

// Replaces each outermost loop over GPU blocks, which is one kernel.
Stmt replace_gpu_kernels(const Stmt& statement, const std::function<Stmt(const ir::For*)>& replace);

// The same for the kernels that have a loop over `variable`. `pass` stops the build if none has.
Stmt replace_kernel_with_loop(const Stmt& statement, const std::string& pass,
                              const std::string& variable,
                              const std::function<Stmt(const ir::For*)>& replace);

// Waits for the block's threads, and makes their writes to shared memory visible.
Stmt barrier();

// Adds `offset`, a multiple of any vector's lanes, to the index of each load and store of `buffer`.
Stmt shift_accesses(const Stmt& statement, const std::string& buffer, const Expr& offset);

// A few registers as a buffer: as many elements as `type` has lanes.
Stmt with_registers(const std::string& name, Halide::Type type, const Stmt& body);
Expr load_registers(const std::string& name, Halide::Type type, int first = 0);
Stmt store_registers(const std::string& name, const Expr& value, int first = 0);

}  // namespace autokernel::schedules
