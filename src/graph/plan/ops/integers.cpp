// Integer ops that no kernel does. Binding works them out.
#include "src/graph/plan/ops/integers.h"

#include "src/graph/plan/shapes.h"

namespace autokernel::graph {
namespace {

void give_integers(const Query& query, const Shape& values, const Dims& shape) {
  query.result_shape() = shape;
  query.shapes.set_known(query.node.outputs[0],
                         Array::of_integers(values, shape, query.result_type()));
}

void infer_shape(Query& query) {
  const Dims& whole = query.shape(0);
  const auto [first, last] = axes_of_shape(query.node, whole.size());
  give_integers(query, {whole.begin() + first, whole.begin() + last}, {last - first});
}

void check_integers(Outline& outline, int rank) {
  outline.require_type(0, {AK_I64, AK_I32});
  for (size_t i = 1; i < outline.node.inputs.size(); ++i)
    outline.require_type(i, {outline.input(0).type});
  outline.give(outline.input(0).type, rank);
}

void infer_range(Query& query) {
  const auto number = [&](size_t input) {
    if (query.shape(input).count() != 1) reject("input ", input, " is not one number");
    return query.list(input)[0];
  };
  const int64_t start = number(0), step = number(2);
  if (step == 0) reject("the step is 0");
  const double count = std::ceil((static_cast<double>(number(1)) - static_cast<double>(start)) /
                                 static_cast<double>(step));
  if (count > AK_MAX_ELEMENTS / 2.0) fail(AK_TOO_LARGE, "a range of ", count, " is past the limit");
  Shape values(static_cast<size_t>(std::max(count, 0.0)));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int64_t>(start + i * step);
  give_integers(query, values, {static_cast<int64_t>(values.size())});
}

void infer_product(Query& query) {
  int64_t all = 1;
  for (const int64_t value : integers_in(*query.known(0)))
    all = computed(Term::kMultiply, all, value);
  give_integers(query, {all}, {});
}

void infer_division(Query& query) {
  const Dims shape = joint_shape(query.shape(0), query.shape(1));
  check_size(shape);
  Shape values = integers_in(spread_to(*query.known(0), shape));
  const Shape divisors = integers_in(spread_to(*query.known(1), shape));
  const Term::Kind kind = term_kind_of(query.node).value();
  for (size_t i = 0; i < values.size(); ++i) values[i] = computed(kind, values[i], divisors[i]);
  give_integers(query, values, shape);
}

Operator division(const char* name) {
  const auto check = [](Outline& o) {
    const auto [least, most] = std::minmax(o.input(0).rank, o.input(1).rank);
    check_integers(o, least < 0 ? AK_OPEN : most);
  };
  return {name, 2, 2, check, infer_division, nullptr, Operator::kInfersElements, 0b11};
}

}  // namespace

std::pair<int, int> axes_of_shape(const Node& node, int rank) {
  const auto place = [&](const char* name) {
    const int64_t axis = node.integer(name);
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  return {place("start"), std::max(place("start"), place("end"))};
}

std::optional<Term::Kind> term_kind_of(const Node& node) {
  static const std::map<std::string_view, Term::Kind> kinds{
      {"add", Term::kAdd},         {"subtract", Term::kSubtract},    {"multiply", Term::kMultiply},
      {"quotient", Term::kDivide}, {"remainder", Term::kRemainder},  {"modulo", Term::kModulo},
      {"maximum", Term::kMaximum}, {"minimum", Term::kMinimum},      {"equal", Term::kEqual},
      {"less", Term::kLess},       {"less_equal", Term::kLessEqual}, {"and", Term::kMinimum},
      {"or", Term::kMaximum},      {"where", Term::kSelect}};
  const auto found = kinds.find(node.op->name);
  return found != kinds.end() ? std::optional(found->second) : std::nullopt;
}

const Operators& integer_operators() {
  constexpr uint32_t kInfers = Operator::kInfersElements;
  static const Operators all{{"shape",
                              1,
                              1,
                              [](Outline& o) { o.give(AK_I64, 1); },
                              infer_shape,
                              nullptr,
                              kInfers | Operator::kReadsOnlyShape,
                              0,
                              {int_attribute("start", 0), int_attribute("end", AK_MAX_RANK)}},
                             {"range", 3, 3, [](Outline& o) { check_integers(o, 1); }, infer_range,
                              nullptr, kInfers, 0b111},
                             {"product", 1, 1, [](Outline& o) { check_integers(o, 0); },
                              infer_product, nullptr, kInfers, 0b1},
                             division("quotient"),
                             division("remainder"),
                             division("modulo")};
  return all;
}

}  // namespace autokernel::graph
