// Ops that pick indices, as many as the data decides. Binding works them out.
#include <numeric>

#include "src/graph/plan/shapes.h"

namespace autokernel::graph {
namespace {

void give_indices(const Query& query, const Shape& values, const Dims& shape, size_t output = 0) {
  query.result_shape(output) = shape;
  query.shapes.set_known(query.node.outputs[output], Array::of_integers(values, shape));
}

template <class Number>
std::vector<Number> reals_in(const Tensor& tensor) {
  std::vector<Number> values;
  values.reserve(element_count(tensor));
  for_each_index(tensor, [&](const Index& at) {
    values.push_back(static_cast<Number>(read_element(tensor, at)));
  });
  return values;
}

// Elements that are not 0, in row-major order, as a row of coordinates for each axis.
void infer_nonzero(Query& query) {
  const Array& x = *query.known(0);
  const int axes = std::max(x.rank, 1);
  std::vector<Shape> rows(axes);
  for_each_index(x, [&](const Index& at) {
    if (read_element(x, at) == 0) return;
    for (int axis = 0; axis < axes; ++axis) rows[axis].push_back(at[axis]);
  });
  const Dims shape{axes, static_cast<int64_t>(rows[0].size())};
  for (int axis = 1; axis < axes; ++axis)
    rows[0].insert(rows[0].end(), rows[axis].begin(), rows[axis].end());
  give_indices(query, rows[0], shape);
}

void check_unique(Outline& outline) {
  outline.require_axis();
  if (outline.node.outputs.size() != 3)
    reject("it has ", outline.node.outputs.size(), " outputs; expected 3");
  outline.give(AK_I64, 1);
}

template <class Number>
void give_unique(const Query& query, const std::vector<Number>& elements, int64_t count) {
  const int64_t length = count > 0 ? static_cast<int64_t>(elements.size()) / count : 0;
  const auto comes_first = [&](int64_t a, int64_t b) {
    const Number *left = elements.data() + a * length, *right = elements.data() + b * length;
    return std::lexicographical_compare(
        left, left + length, right, right + length,
        [](Number x, Number y) { return x < y || (!std::isnan(x) && std::isnan(y)); });
  };
  std::map<int64_t, int64_t, decltype(comes_first)> tallies(comes_first);  // By first occurrence.
  Shape inverse(count), firsts, counts, places(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto entry = tallies.try_emplace(i).first;
    inverse[i] = entry->first, ++entry->second;
  }
  for (const auto& [first, tally] : tallies) firsts.push_back(first);
  if (query.node.integer("sorted") == 0) std::sort(firsts.begin(), firsts.end());
  for (const int64_t first : firsts) {
    places[first] = static_cast<int64_t>(counts.size());
    counts.push_back(tallies.at(first));
  }
  for (int64_t& each : inverse) each = places[each];
  const Dims found{static_cast<int64_t>(firsts.size())};
  give_indices(query, firsts, found);
  give_indices(query, inverse, {count}, 1);
  give_indices(query, counts, found, 2);
}

void infer_unique(Query& query) {
  const Array& x = *query.known(0);
  const int axis = axis_in(query.node.integer("axis"), x.rank);
  Order order{axis};
  for (int other = 0; other < x.rank; ++other) {
    if (other != axis) order.push_back(other);
  }
  if (is_real(x.dtype))
    return give_unique(query, reals_in<double>(permuted(x, order)), x.shape[axis]);
  Shape integers = integers_in(permuted(x, order));
  for (int64_t& each : integers) each ^= x.dtype.code == kDLUInt ? INT64_MIN : 0;
  give_unique(query, integers, x.shape[axis]);
}

struct Box {
  Box(const float* numbers, bool has_centre) {
    for (int axis = 0; axis < 2; ++axis) {
      const float a = numbers[axis], b = numbers[2 + axis];
      low[axis] = has_centre ? a - b / 2 : std::min(a, b);
      high[axis] = has_centre ? a + b / 2 : std::max(a, b);
    }
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  // By the share of their union that they have in common.
  bool overlaps(const Box& other, float limit) const {
    float common = 1;
    for (int axis = 0; axis < 2; ++axis)
      common *= std::max(
          std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0F);
    return common > 0 && common / (area() + other.area() - common) > limit;
  }

  std::array<float, 2> low{}, high{};
};

enum SuppressionInput : uint8_t {
  kBoxes,
  kConfidences,
  kMostBoxes,
  kMostOverlap,
  kLeastConfidence
};

void check_suppression(Outline& outline) {
  for (const size_t input : {kBoxes, kConfidences, kMostOverlap, kLeastConfidence})
    outline.require_type(input, {AK_F32});
  outline.length_of(kMostBoxes);
  outline.give(AK_I64, 2);
}

void infer_suppression(Query& query) {
  const Dims &boxes = query.shape(kBoxes), &shape = query.shape(kConfidences),
             most = query.list(kMostBoxes);
  if (shape.size() != 3 || boxes != Dims{shape[0], shape[2], 4})
    reject("boxes and scores have shapes ", boxes.text(), " and ", shape.text(),
           "; expected (batch, box, 4) and (batch, class, box)");
  const float limit = query.number(kMostOverlap).value_or(0);
  if (!(limit >= 0 && limit <= 1)) reject("the most overlap is ", limit, "; expected 0 to 1");
  const std::optional<float> least = query.number(kLeastConfidence);
  const std::vector<float> corners = reals_in<float>(*query.known(kBoxes)),
                           scores = reals_in<float>(*query.known(kConfidences));
  Shape picked;
  for (int64_t row = 0; row < shape.count(0, 2) && !most.empty(); ++row) {
    const int64_t image = row / shape[1];
    std::vector<std::pair<float, int64_t>> waiting;  // The earlier of equal ones is the greater.
    for (int64_t box = 0; box < shape[2]; ++box) {
      const float score = scores[row * shape[2] + box];
      if (least ? score > *least : !std::isnan(score)) waiting.emplace_back(score, -box);
    }
    std::make_heap(waiting.begin(), waiting.end());
    for (std::vector<Box> kept; !waiting.empty() && static_cast<int64_t>(kept.size()) < most[0];
         waiting.pop_back()) {
      std::pop_heap(waiting.begin(), waiting.end());
      const int64_t index = -waiting.back().second;
      const Box box(&corners[4 * (image * shape[2] + index)], query.node.integer("centres") != 0);
      if (std::any_of(kept.begin(), kept.end(),
                      [&](const Box& other) { return box.overlaps(other, limit); }))
        continue;
      kept.push_back(box);
      picked.insert(picked.end(), {image, row % shape[1], index});
    }
  }
  give_indices(query, picked, {static_cast<int64_t>(picked.size() / 3), 3});
}

}  // namespace

const Operators& selection_operators() {
  constexpr uint32_t kInfers = Operator::kInfersElements;
  static const Operators all{{"nonzero", 1, 1, [](Outline& o) { o.give(AK_I64, 2); }, infer_nonzero,
                              nullptr, kInfers, 0b1},
                             {"unique",
                              1,
                              1,
                              check_unique,
                              infer_unique,
                              nullptr,
                              kInfers | Operator::kManyOutputs,
                              0b1,
                              {int_attribute("axis", 0), int_attribute("sorted", 1)}},
                             {"non_max_suppression",
                              2,
                              5,
                              check_suppression,
                              infer_suppression,
                              nullptr,
                              kInfers,
                              0b11111,
                              {int_attribute("centres", 0)}}};
  return all;
}

}  // namespace autokernel::graph
