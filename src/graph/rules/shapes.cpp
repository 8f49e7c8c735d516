// Arithmetic on shapes, done when the plan is made. Integers wrap.
#include <functional>

#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

template <class Function>
std::vector<Ref> combined(Site& site, Function combine) {
  Shape shape;
  for (const auto& input : site.inputs) {
    if (!broadcast_shapes(Shape(shape), shape_of(*input), shape))
      reject("the inputs' shapes do not broadcast");
  }
  // A mask may be large, so only its operands are widened to 64 bits, before they are broadcast.
  std::vector<Shape> operands;
  std::vector<Tensor> places;
  for (const auto& input : site.inputs) {
    operands.push_back(integers_in(*input));
    places.push_back(broadcast_to(Tensor(nullptr, AK_I64, shape_of(*input)), shape));
  }
  const Array result(site.result_type, shape);
  const int outer = std::max(result.rank - 1, 0);
  const int64_t length = result.rank > 0 ? shape.back() : 1, bytes = element_bytes(result);
  Shape row(length);
  char* next = result.memory.get();
  for_each_index(result.shape, outer, [&](const Index& at) {
    for (size_t i = 0; i < operands.size() && length > 0; ++i) {
      const int64_t* values = &operands[i][offset_of(places[i], at)];
      const int64_t step = length > 1 ? places[i].strides[outer] : 0;
      for (int64_t x = 0; x < length; ++x)
        row[x] =
            i == 0 ? values[x * step] : static_cast<int64_t>(combine(row[x], values[x * step]));
    }
    next = store_integers(row, bytes, next);
  });
  return {Ref(result)};
}

template <class Function>
std::vector<Ref> by(Site& site) {
  return combined(site, Function());
}

template <class Function>
std::vector<Ref> mapped(Site& site, Function change) {
  Shape values = integers_in(site.input(0));
  for (int64_t& value : values) value = static_cast<int64_t>(change(value));
  return {known_integers(values, shape_of(site.input(0)), site.result_type)};
}

int64_t negated(int64_t value) { return static_cast<int64_t>(0 - static_cast<uint64_t>(value)); }

int64_t quotient(int64_t a, int64_t b) {
  if (b == 0) reject("an integer is divided by zero");
  return b == -1 ? negated(a) : a / b;
}

std::vector<Ref> modulo(Site& site) {
  const bool truncates = site.node.integer("fmod", 0) != 0;
  return combined(site, [truncates](int64_t a, int64_t b) {
    const int64_t rest = b == -1 ? 0 : a - quotient(a, b) * b;
    return !truncates && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  });
}

std::vector<Ref> range(Site& site) {
  const auto number = [&](size_t index) {
    return integers_in(site.build.reshaped(site.input(index), {}))[0];
  };
  const int64_t start = number(0), step = number(2);
  if (step == 0) reject("the step is 0");
  const double count = std::ceil((static_cast<double>(number(1)) - static_cast<double>(start)) /
                                 static_cast<double>(step));
  if (count > AK_MAX_ELEMENTS / 2.0) fail(AK_TOO_LARGE, "a range of ", count, " is past the limit");
  Shape values(static_cast<size_t>(std::max(count, 0.0)));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int64_t>(start + i * step);
  return {known_integers(values, {static_cast<int64_t>(values.size())}, site.result_type)};
}

std::vector<Ref> product(Site& site) {
  uint64_t all = 1;
  for (const int64_t value : integers_in(site.input(0))) all *= value;
  return {known_integers({static_cast<int64_t>(all)},
                         Shape(site.node.integer("keepdims", 1) != 0 ? 1 : 0, 1),
                         site.result_type)};
}

std::vector<Ref> rounded(Site& site) {
  const Ref& x = site.input(0);
  const Array result(AK_F32, shape_of(x));
  for_each_index(x, [&](const Index& at) {
    const double value = read_element(x, at);
    write_element(result, at, site.node.op == "Floor" ? std::floor(value) : std::ceil(value));
  });
  return {Ref(result)};
}

void takes_integers(const Candidate& candidate) {
  candidate.require_inputs({AK_I64, AK_I32, AK_BOOL});
}

void check_integer_cast(const Candidate& candidate) {
  takes_integers(candidate);
  const DLDataType to = *candidate.output(0).type;
  if (is_real(to) || same_type(to, AK_BOOL)) decline("it does not give integers");
}

void check_product(const Candidate& candidate) {
  takes_integers(candidate);
  if (candidate.input(0).rank != 1 || candidate.node.integer("noop_with_empty_axes", 0) != 0)
    decline("it is not over all of a list");
}

}  // namespace

const Rules& shape_rules() {
  constexpr uint32_t kAll = Rule::kAll;
  static const Rules rules{
      {"Add", 7, takes_integers, by<std::plus<uint64_t>>, kAll},
      {"Sub", 7, takes_integers, by<std::minus<uint64_t>>, kAll},
      {"Mul", 7, takes_integers, by<std::multiplies<uint64_t>>, kAll},
      {"Div", 7, takes_integers, [](Site& s) { return combined(s, quotient); }, kAll},
      {"Mod", 10, takes_integers, modulo, kAll},
      {"Max", 6, takes_integers,
       [](Site& s) { return combined(s, [](int64_t a, int64_t b) { return std::max(a, b); }); },
       kAll},
      {"Min", 6, takes_integers,
       [](Site& s) { return combined(s, [](int64_t a, int64_t b) { return std::min(a, b); }); },
       kAll},
      {"Equal", 7, takes_integers, by<std::equal_to<>>, kAll},
      {"Less", 7, takes_integers, by<std::less<>>, kAll},
      {"LessOrEqual", 12, takes_integers, by<std::less_equal<>>, kAll},
      {"Greater", 7, takes_integers, by<std::greater<>>, kAll},
      {"GreaterOrEqual", 12, takes_integers, by<std::greater_equal<>>, kAll},
      {"And", 7, takes_integers, by<std::logical_and<>>, kAll},
      {"Or", 7, takes_integers, by<std::logical_or<>>, kAll},
      {"Not", 1, takes_integers, [](Site& s) { return mapped(s, std::logical_not()); }, kAll},
      {"Neg", 6, takes_integers, [](Site& s) { return mapped(s, negated); }, kAll},
      {"Abs", 6, takes_integers,
       [](Site& s) { return mapped(s, [](int64_t a) { return std::max(a, negated(a)); }); }, kAll},
      {"Cast", 6, check_integer_cast,
       [](Site& s) { return mapped(s, [](int64_t a) { return a; }); }, kAll},
      {"Range", 11, takes_integers, range, kAll},
      {"ReduceProd", 1, check_product, product, kAll},
      {"Floor", 6, takes_f32, rounded, kAll},
      {"Ceil", 6, takes_f32, rounded, kAll}};
  return rules;
}

}  // namespace autokernel::graph
