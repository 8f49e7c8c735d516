// Attention that was recognised among its pieces.
#include "src/graph/plan/ops/attention.h"

#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

// A GPU's attention kernel saves launches, but reuses its operands far less than gemm's tiles.
// In multiply-adds.
constexpr double kMostGpuAttention = 1 << 25;

// The shape of one of the pieces' values.
const Dims& shape_named(const Query& query, const char* attribute) {
  return query.shapes[static_cast<int>(query.node.integer(attribute))];
}

std::optional<float> scale_of(const Query& query) {
  float scale = 1;
  for (size_t i = kDivisor; i <= kKeyFactor; ++i) {
    if (!query.node.has_input(i)) continue;
    const std::optional<float> number = query.number(i);
    if (!number || query.shape(i).size() >
                       std::min(query.shape(kQuery).size(), shape_named(query, "keys").size()))
      return std::nullopt;
    scale = i == kDivisor ? scale / *number : scale * *number;
  }
  return std::isfinite(scale) ? std::optional(scale) : std::nullopt;
}

bool attention_suits(const Query& query) {
  const Dims &queries = query.shape(kQuery), &scores = shape_named(query, "scores");
  const Dims& weights = shape_named(query, "weights");
  const int least_rank = std::min(
      {queries.size(), shape_named(query, "keys").size(), shape_named(query, "values").size()});
  if (least_rank < 2 || scores != weights || queries.count() == 0 || scores.count() == 0 ||
      !scale_of(query))
    return false;
  const double work = static_cast<double>(scores.count()) * static_cast<double>(queries.back());
  return axis_in(query.node.integer("axis"), scores.size()) == scores.size() - 1 &&
         (query.shapes.target().on_cpu() || work <= kMostGpuAttention);
}

// (batch, heads, rows, columns) as (batch, groups, heads in a group, rows, columns).
Dims in_groups(const Dims& shape, int64_t groups) {
  return {shape[0], groups, shape[1] / groups, shape[2], shape[3]};
}

class Attention {
 public:
  explicit Attention(Site& site)
      : site_(site),
        query_(site.input(kQuery)),
        key_(site.input(kKey)),
        value_(site.input(kValue)) {
    if (site.node.has_input(kMask)) mask_ = site.input(kMask).spread(shape_named(site, "scores"));
  }

  void emit() {
    // Laid out like the query, its heads are already side by side for the next matmul.
    const bool follows_query =
        query_.rank == site_.result_shape().size() && query_.strides[query_.rank - 1] == 1;
    result_ = site_.result(follows_query ? order_of(query_) : Order());
    const Dims &keys = shape_named(site_, "keys"), &values = shape_named(site_, "values");
    if (repeats_heads(keys, values)) {
      group_heads();
    } else {
      key_ = site_.build.reshaped(key_, keys);
      value_ = site_.build.reshaped(value_, values);
      if (site_.node.has_input(kKeyAxes))
        key_ = key_.with_axes(axes_in(site_.list(kKeyAxes), key_.rank));
      key_ = key_.viewed_as(key_.transposed(key_.rank - 2, key_.rank - 1));
    }
    site_.build.call(
        {ak_attention_op(),
         {&query_, &key_, &value_, mask_ ? &*mask_ : nullptr},
         result_,
         {float_attribute("scale", *scale_of(site_)), site_.node.attribute("zero_empty_rows")}});
  }

 private:
  // Whether the reshapes only merge groups and their heads, as no strides could.
  bool repeats_heads(const Dims& keys, const Dims& values) const {
    const Dims& scores = shape_named(site_, "scores");
    const auto has_heads = [&](const Dims& shape) {
      return shape.size() == 4 && shape[0] == scores[0] && shape[1] == scores[1];
    };
    return key_.rank == 5 && scores.size() == 4 && has_heads(keys) && has_heads(values) &&
           has_heads(Dims(query_)) && site_.list(kKeyAxes) == Dims{0, 1, 3, 2} &&
           Dims(key_) == in_groups(keys, key_.shape[1]) &&
           Dims(value_) == in_groups(values, key_.shape[1]);
  }

  void group_heads() {
    std::vector<Ref*> per_head{&query_, &result_};
    if (mask_) per_head.push_back(&*mask_);
    const auto as_rows = [](const Ref& each) {
      return restrided(
          each, {each.shape[0], each.shape[1], 1, each.shape[2] * each.shape[3], each.shape[4]});
    };
    bool shares = key_.strides[2] == 0 && value_.strides[2] == 0;
    for (Ref* each : per_head) {
      *each = site_.build.reshaped(*each, in_groups(Dims(*each), key_.shape[1]));
      shares = shares && as_rows(*each).has_value();
    }
    // A group's heads are then just more queries, so its keys are read once.
    if (!shares) return;
    for (Ref* each : per_head) *each = each->viewed_as(*as_rows(*each));
    for (Ref* each : {&key_, &value_}) each->shape[2] = 1;
  }

  Site& site_;
  Ref query_, key_, value_, result_;
  std::optional<Ref> mask_;
};

}  // namespace

const Operators& attention_operators() {
  static const Operators all{{"attention in pieces",
                              0,
                              0,
                              nullptr,
                              nullptr,
                              [](Site& s) { Attention(s).emit(); },
                              0,
                              1U << kKeyAxes,
                              {int_attribute("keys", 0), int_attribute("values", 0),
                               int_attribute("scores", 0), int_attribute("weights", 0),
                               int_attribute("axis", -1), int_attribute("zero_empty_rows", 0)},
                              attention_suits}};
  return all;
}

}  // namespace autokernel::graph
