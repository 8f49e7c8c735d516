#include "src/emit/loop_nest.h"

#include <sstream>

#include "src/emit/runtime_calls.h"

namespace autokernel::emit {
namespace {

struct Node {
  std::string text;
  std::vector<Node> children{};

  bool operator==(const Node& other) const {
    return text == other.text && children == other.children;
  }
};

template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

std::string short_name(const std::string& loop) {
  const std::string name = ir::replace_all(loop, ".rebased", "");
  return name.substr(name.rfind('.') + 1);
}

class Outline : public ir::IRVisitor {
 public:
  std::vector<Node> nodes;

 private:
  using IRVisitor::visit;

  static std::vector<Node> of(const Stmt& statement) {
    Outline outline;
    if (statement.defined()) statement.accept(&outline);
    return outline.nodes;
  }

  void visit(const ir::For* loop) override {
    const std::string extent = ir::is_const(loop->extent) ? text_of(" < ", loop->extent) : "";
    nodes.push_back(
        {text_of(loop->for_type, " ", short_name(loop->name), extent, ":"), of(loop->body)});
  }

  void visit(const ir::IfThenElse* op) override {
    const std::vector<Node> taken = of(op->then_case);
    const std::vector<Node> otherwise = of(op->else_case);
    if (taken.empty() || otherwise.empty()) {
      const std::vector<Node>& only = taken.empty() ? otherwise : taken;
      nodes.insert(nodes.end(), only.begin(), only.end());
    } else {
      nodes.push_back({"either:", taken});
      nodes.push_back({"or:", otherwise});
    }
  }

  void visit(const ir::Allocate* op) override {
    const int size = op->constant_allocation_size();
    nodes.push_back({text_of("allocate ", op->name, ": ", op->type, "[",
                             size > 0 ? std::to_string(size) : "...", "] in ", op->memory_type)});
    op->body.accept(this);
  }

  void visit(const ir::Store* op) override {
    nodes.push_back({text_of(op->name, "[...] = ", op->value.type())});
  }

  void visit(const ir::Evaluate* op) override {
    const auto* call = op->value.as<ir::Call>();
    if (call == nullptr) return;
    if (call->is_intrinsic(ir::Call::gpu_thread_barrier)) nodes.push_back({"barrier"});
    if (ir::starts_with(call->name, "ak1_")) nodes.push_back({"call " + call->name});
  }
};

// Unrolled code is shown once, with a count.
void print(std::ostream& out, const std::vector<Node>& nodes, int depth) {
  for (auto node = nodes.begin(); node != nodes.end();) {
    const auto next = std::find_if(node, nodes.end(), [&](const Node& n) { return !(n == *node); });
    out << std::string(2 * static_cast<size_t>(depth), ' ') << node->text;
    if (next - node > 1) out << "  (" << next - node << " times)";
    out << '\n';
    print(out, node->children, depth + 1);
    node = next;
  }
}

}  // namespace

std::string describe_loop_nest(const Stmt& statement) {
  Outline outline;
  statement.accept(&outline);
  std::ostringstream out;
  print(out, outline.nodes, 0);
  return out.str();
}

}  // namespace autokernel::emit
