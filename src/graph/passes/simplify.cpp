#include "src/graph/passes/halves.h"
#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"
#include "src/graph/plan/builder.h"
#include "src/graph/plan/ops/integers.h"

namespace autokernel::graph {
namespace {

// A longer list is no shape.
constexpr int64_t kMostTerms = int64_t{4} * AK_MAX_RANK;

class Simplifier {
 public:
  explicit Simplifier(Program& program)
      : graph_(program.graph), shapes_(program.graph, program.target, program.terms) {}

  // Whether the node has gone. What cannot be worked out now is left for a run to refuse.
  bool replaces(Node& node) {
    shapes_.admit_new_values();
    node.earlier_terms = static_cast<int>(terms_.all().size());
    try {
      if (node.op->has(Operator::kReadsOnlyShape)) return lists_extents(node);
      // Its readers may take the bytes as they are.
      if (node.op->is("dequantize") && graph_.values[node.inputs[0]].shape.count() > 1)
        return false;
      return folds(node) ||
             (node.op->has(Operator::kMovesElements) ? moves_terms(node) : computes_terms(node));
    } catch (const Error&) {
      return false;
    }
  }

  bool folds(const Node& node) {
    if (node.inputs.empty() || !std::all_of(node.inputs.begin(), node.inputs.end(),
                                            [&](int value) { return is_constant(value); }))
      return false;
    Node known = node;
    known.is_known = true;
    shapes_.infer(known);
    for (const int output : node.outputs)
      make_constant(graph_.values[output], shapes_.take_known(output));
    return true;
  }

  const std::vector<Term>& terms() const { return terms_.all(); }

 private:
  bool is_constant(int value) const {
    return value == kAbsent || graph_.values[value].host_data() != nullptr;
  }

  bool has_terms(int value) const {
    const Value& each = graph_.values[value];
    const bool is_integer = same_type(each.type, AK_I64) || same_type(each.type, AK_I32) ||
                            same_type(each.type, AK_BOOL);
    return !each.terms.empty() ||
           (is_constant(value) && is_integer && each.shape.count() <= kMostTerms);
  }

  // The terms' numbers, in the value's shape.
  Array terms_of(int value, DLDataType type = AK_I64) {
    const Value& each = graph_.values[value];
    Shape terms(each.terms.begin(), each.terms.end());
    if (terms.empty()) {
      for (const int64_t number : integers_in(*each.data)) terms.push_back(terms_.number(number));
    }
    return Array::of_integers(terms, each.shape, type);
  }

  void give_terms(int index, const Shape& terms, const Dims& shape) {
    Value& value = graph_.values[index];
    Shape numbers;
    for (const int64_t term : terms) {
      if (terms_.all()[term].kind == Term::kNumber) numbers.push_back(terms_.all()[term].number);
    }
    value.rank = shape.size();
    shapes_[index] = value.shape = shape;
    value.terms.assign(terms.begin(), terms.end());
    if (numbers.size() == terms.size())
      make_constant(value, Array::of_integers(numbers, shape, value.type));
  }

  bool lists_extents(const Node& node) {
    const Value& value = graph_.values[node.inputs[0]];
    if (value.rank == AK_OPEN) return false;
    const bool has_shape = value.role != Value::kResult || !value.terms.empty();
    const auto [first, last] = axes_of_shape(node, value.rank);
    Shape terms;
    for (int axis = first; axis < last; ++axis) {
      terms.push_back(has_shape && value.shape[axis] != AK_OPEN
                          ? terms_.number(value.shape[axis])
                          : terms_.extent(node.inputs[0], axis));
    }
    give_terms(node.outputs[0], terms, {last - first});
    return true;
  }

  // The op itself moves the terms' numbers.
  bool moves_terms(const Node& node) {
    const DLDataType type = graph_.values[node.outputs[0]].type;
    const auto is_moved = [&](size_t i) { return i == 0 || node.op->is("concat"); };
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (type.bits < 32 ||
          !(is_moved(i) ? has_terms(node.inputs[i]) : is_constant(node.inputs[i])))
        return false;
    }
    shapes_.infer(node);
    HostBuilder builder(shapes_);
    for (const int output : node.outputs) {
      if (shapes_[output].count() > kMostTerms) return false;
    }
    for (size_t i = 0; i < node.inputs.size() && is_moved(i); ++i)
      builder.set_ref(node.inputs[i], builder.table(terms_of(node.inputs[i], type)));
    builder.emit(node);
    for (const int output : node.outputs)
      give_terms(output, integers_in(builder.elements_of(output)), Dims(shapes_[output]));
    return true;
  }

  bool computes_terms(const Node& node) {
    const auto is_operand = [&](int value) { return value != kAbsent && has_terms(value); };
    const DLDataType type = graph_.values[node.outputs[0]].type;
    if (node.inputs.empty() || !std::all_of(node.inputs.begin(), node.inputs.end(), is_operand) ||
        !(same_type(type, AK_I64) || same_type(type, AK_I32) || same_type(type, AK_BOOL)))
      return false;
    const auto narrowed = [&](int term) {
      return type.bits == 32 ? terms_.function(Term::kLow32, node.source, term) : term;
    };
    if (node.op->is("product")) {
      int all = terms_.number(1);
      for (const int64_t term : integers_in(terms_of(node.inputs[0])))
        all = terms_.function(Term::kMultiply, node.source, all, static_cast<int>(term));
      give_terms(node.outputs[0], {narrowed(all)}, {});
      return true;
    }
    if (!node.op->has(Operator::kElementwise) && !term_kind_of(node)) return false;
    Dims shape;
    for (const int value : node.inputs) shape = joint_shape(shape, graph_.values[value].shape);
    if (shape.count() > kMostTerms) return false;
    std::array<Shape, 3> operands;
    operands.fill(Shape(shape.count()));
    for (size_t i = 0; i < node.inputs.size(); ++i)
      operands[i] = integers_in(spread_to(terms_of(node.inputs[i]), shape));
    Shape terms;
    for (int64_t i = 0; i < shape.count(); ++i) {
      const auto operand = [&](int which) { return static_cast<int>(operands[which][i]); };
      terms.push_back(narrowed(term_for(node, operand(0), operand(1), operand(2))));
    }
    give_terms(node.outputs[0], terms, shape);
    return true;
  }

  int term_for(const Node& node, int a, int b, int c) {
    const auto of = [&](Term::Kind kind, int x, int y, int z = 0) {
      return terms_.function(kind, node.source, x, y, z);
    };
    const int zero = terms_.number(0);
    const Operator& op = *node.op;
    if (const std::optional<Term::Kind> kind = term_kind_of(node)) return of(*kind, a, b, c);
    if (op.is("greater")) return of(Term::kLess, b, a);
    if (op.is("greater_equal")) return of(Term::kLessEqual, b, a);
    if (op.is("not")) return of(Term::kEqual, a, zero);
    if (op.is("negate")) return of(Term::kSubtract, zero, a);
    if (op.is("abs")) return of(Term::kMaximum, a, of(Term::kSubtract, zero, a));
    if (!op.is("cast")) fail(AK_UNSUPPORTED, "no term does ", op.name);
    const bool gives_bool = same_type(graph_.values[node.outputs[0]].type, AK_BOOL);
    return gives_bool ? of(Term::kEqual, of(Term::kEqual, a, zero), zero) : a;
  }

  Graph& graph_;
  Shapes shapes_;
  Terms terms_;
};

}  // namespace

void simplify(Program& program) {
  Graph& graph = program.graph;
  Simplifier simplifier(program);
  std::vector<Node> kept;
  Halves halves(graph, program.target, [&](Node node) {
    graph.naming(node.source, [&] {
      Outline outline{graph, node};
      node.op->check(outline);
    });
    if (!simplifier.replaces(node)) kept.push_back(std::move(node));
  });
  for (Node& node : graph.nodes) halves.add(std::move(node));
  graph.nodes = std::move(kept);
  program.terms = simplifier.terms();
}

void fold_dequantized(Program& program) {
  Graph& graph = program.graph;
  Simplifier simplifier(program);
  for (Node& node : graph.nodes) {
    try {
      if (simplifier.folds(node)) node = {};
    } catch (const Error&) {
      continue;  // A run will refuse it.
    }
  }
  drop_empty_nodes(graph);
}

}  // namespace autokernel::graph
