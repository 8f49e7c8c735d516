// Ops that no kernel does, since they give shapes or lists of integers. Binding works them out.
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

void check_range(Outline& outline) {
  if (!is_real(outline.input(0).type)) return check_integers(outline, 1);
  outline.require_f32();
  outline.give(AK_F32, 1);
}

// Floats are summed step by step, as frameworks do.
void infer_range(Query& query) {
  const auto number = [&](size_t input) {
    if (query.shape(input).count() != 1) reject("input ", input, " is not one number");
    return read_element(*query.known(input), {});
  };
  if (number(2) == 0) reject("the step is 0");
  const bool of_floats = is_real(query.type(0));
  const double length = number(1) - number(0);
  const double count = std::ceil((of_floats ? static_cast<float>(length) : length) / number(2));
  if (!(count <= AK_MAX_ELEMENTS / 2.0))
    fail(AK_TOO_LARGE, "a range of ", count, " is past the limit");
  const Dims shape{static_cast<int64_t>(std::max(count, 0.0))};
  if (of_floats) {
    const Array values(AK_F32, query.result_shape() = shape);
    auto next = static_cast<float>(number(0));
    std::generate_n(
        static_cast<float*>(values.data), shape[0],
        [&, step = static_cast<float>(number(2))] { return std::exchange(next, next + step); });
    return query.shapes.set_known(query.node.outputs[0], values);
  }
  const int64_t start = query.list(0)[0], step = query.list(2)[0];
  Shape values(shape[0]);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int64_t>(start + i * step);
  give_integers(query, values, shape);
}

void infer_product(Query& query) {
  int64_t all = 1;
  for (const int64_t value : integers_in(*query.known(0)))
    all = computed(Term::kMultiply, all, value);
  give_integers(query, {all}, {});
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
                             {"range", 3, 3, check_range, infer_range, nullptr, kInfers, 0b111},
                             {"product", 1, 1, [](Outline& o) { check_integers(o, 0); },
                              infer_product, nullptr, kInfers, 0b1}};
  return all;
}

}  // namespace autokernel::graph
