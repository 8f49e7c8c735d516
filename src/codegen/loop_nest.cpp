#include "src/codegen/loop_nest.h"

#include <regex>
#include <sstream>

#include "schedules/passes/inline_ptx.h"
#include "src/codegen/runtime_calls.h"
#include "src/codegen/text.h"

namespace autokernel::codegen {
namespace {

struct Node {
  std::string text;
  std::vector<Node> children{};

  bool operator==(const Node& other) const {
    return text == other.text && children == other.children;
  }
};

// Lowering numbers its copies of a buffer or a loop.
std::string unnumbered(const std::string& name) {
  static const std::regex numbering(R"([.$][0-9]+|\.rebased|allocgroup__)");
  return std::regex_replace(name, numbering, "");
}

std::string short_name(const std::string& loop) {
  const std::string name = unnumbered(loop);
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
    nodes.push_back({text_of("allocate ", unnumbered(op->name), ": ", op->type, "[",
                             size > 0 ? std::to_string(size) : "...", "] in ", op->memory_type)});
    op->body.accept(this);
  }

  void visit(const ir::Store* op) override {
    nodes.push_back({text_of(unnumbered(op->name), "[...] = ", op->value.type())});
  }

  void visit(const ir::Evaluate* op) override {
    const auto* call = op->value.as<ir::Call>();
    if (call == nullptr) return;
    if (call->is_intrinsic(ir::Call::gpu_thread_barrier)) nodes.push_back({"barrier"});
    if (const std::string text = schedules::ptx_in(call); !text.empty() && text[0] != '.') {
      static const std::regex instruction(R"((cp\.async|wgmma|mma|ldmatrix|mov)[\w.]*)");
      std::smatch found;
      if (std::regex_search(text, found, instruction)) nodes.push_back({found.str()});
    }
    if (ir::starts_with(call->name, "ak1_")) nodes.push_back({"call " + call->name});
  }
};

// Unrolled code is shown once, with a count. Each place takes the period that covers the most.
std::vector<Node> folded(const std::vector<Node>& nodes) {
  std::vector<Node> result;
  for (auto start = nodes.begin(); start != nodes.end();) {
    std::ptrdiff_t period = 1;
    std::ptrdiff_t times = 1;
    for (std::ptrdiff_t length = 1; 2 * length <= nodes.end() - start; ++length) {
      const std::ptrdiff_t count =
          (std::mismatch(start + length, nodes.end(), start).first - start) / length;
      if (count > 1 && count * length > times * period)
        std::tie(period, times) = std::pair{length, count};
    }
    if (period > 1) {
      result.push_back({text_of("unrolled ", times, " times:"), folded({start, start + period})});
    } else {
      result.push_back({start->text + (times > 1 ? text_of("  (", times, " times)") : ""),
                        folded(start->children)});
    }
    start += period * times;
  }
  return result;
}

void print(std::ostream& out, const std::vector<Node>& nodes, const std::string& indent) {
  for (const Node& node : nodes) {
    out << indent << node.text << '\n';
    print(out, node.children, indent + "  ");
  }
}

}  // namespace

std::string describe_loop_nest(const Stmt& statement) {
  Outline outline;
  statement.accept(&outline);
  std::ostringstream out;
  print(out, folded(outline.nodes), "");
  return out.str();
}

}  // namespace autokernel::codegen
