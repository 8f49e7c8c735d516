// Attention, as one node or recognised among its pieces.
#include "src/graph/plan/ops/attention.h"

#include "schedules/contract.h"
#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

// Without tensor cores, a GPU's attention kernel saves launches, but reuses its operands far less
// than gemm's tiles. In multiply-adds.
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

bool has_tiles(const Query& query) {
  const std::optional<DLDataType> type = query.shapes.graph().values[query.node.outputs[0]].stored;
  return type &&
         query.shapes.target().context.device().capability >=
             (same_type(*type, AK_F16) ? 75 : 80) &&
         contract::suits_attention_tiles(query.shape(kQuery).back(), query.result_shape().back());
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
         (query.shapes.target().on_cpu() || work <= kMostGpuAttention || has_tiles(query));
}

// The keys and the values, after their reshapes. Heads that these only repeat are given once.
std::pair<Ref, Ref> keys_and_values(const Site& site, bool may_group) {
  const Ref &query = site.input(kQuery), &key = site.input(kKey), &value = site.input(kValue);
  const Dims &keys = shape_named(site, "keys"), &values = shape_named(site, "values");
  const auto repeats_heads = [&](const Ref& each, const Dims& whole) {
    return each.rank == 5 && query.rank == 4 && each.strides[2] == 0 && !is_empty(each) &&
           each.shape[1] == key.shape[1] && each.shape[1] * each.shape[2] == query.shape[1] &&
           whole == Dims{each.shape[0], query.shape[1], each.shape[3], each.shape[4]};
  };
  if (!may_group || !repeats_heads(key, keys) || !repeats_heads(value, values))
    return {site.build.reshaped(key, keys), site.build.reshaped(value, values)};
  const auto once = [&](const Ref& each) {
    return site.build.reshaped(each.viewed_as(each.sliced(2, 0, 1)),
                               {each.shape[0], each.shape[1], each.shape[3], each.shape[4]});
  };
  return {once(key), once(value)};
}

// Laid out like the query, its heads are already side by side for the next matmul.
const Ref& result_of(const Site& site) {
  const Ref& query = site.input(kQuery);
  const bool follows_query =
      query.rank == site.result_shape().size() && query.strides[query.rank - 1] == 1;
  return site.result(follows_query ? order_of(query) : Order());
}

// Tensor cores read only dense rows. What is broadcast stays so.
Ref with_dense_rows(const Site& site, const Ref& given) {
  const int last = given.rank - 1;
  if (!has_tiles(site) || last < 0 || given.shape[last] == 1 || given.strides[last] == 1)
    return given;
  Ref once = given;
  for (int axis = 0; axis < last; ++axis) {
    if (once.strides[axis] == 0) once.shape[axis] = std::min<int64_t>(once.shape[axis], 1);
  }
  return site.build.arranged(once, {}).spread(Dims(given));
}

// `call` has its attributes, and any lengths.
void attend(const Site& site, Call call, const Ref& key, const Ref& value) {
  std::array<Ref, kMask + 1> operands{site.input(kQuery), key, value};
  if (site.node.has_input(kMask)) operands[kMask] = site.input(kMask);
  for (size_t i = 0; i < (site.node.has_input(kMask) ? kMask + 1 : kMask); ++i)
    call.operands[i] = &(operands[i] = with_dense_rows(site, operands[i]));
  site.build.call(call);
}

void emit_pieces(Site& site) {
  auto [key, value] = keys_and_values(site, site.list(kKeyAxes) == Dims{0, 1, 3, 2});
  if (site.node.has_input(kKeyAxes)) key = key.with_axes(axes_in(site.list(kKeyAxes), key.rank));
  key = key.viewed_as(key.transposed(key.rank - 2, key.rank - 1));
  attend(site,
         {ak_attention_op(),
          {},
          result_of(site),
          {float_attribute("scale", *scale_of(site)), site.node.attribute("zero_empty_rows")}},
         key, value);
}

void check_attention(Outline& outline) {
  outline.require_type(kQuery, {AK_F32});
  for (const size_t input : {kKey, kValue, kMask})
    outline.require_type(input, {AK_F32, AK_F16, AK_BF16});
  for (const size_t input : {kLengths, kStarts}) outline.require_type(input, {AK_I32});
  int rank = 0;
  for (const size_t input : {kQuery, kKey, kValue}) {
    outline.require_rank(input, 2);
    const int own = outline.input(input).rank;
    rank = std::min(rank, own) < 0 ? AK_OPEN : std::max(rank, own);
  }
  outline.give(AK_F32, rank);
}

void call_attention(Site& site, const Ref& key, const Ref& value) {
  Call call(ak_attention_op(),
            {nullptr, nullptr, nullptr, nullptr, site.optional(kLengths), site.optional(kStarts)},
            result_of(site));
  for (int i = 0; i < call.op->attribute_count; ++i) {
    ak_attribute attribute = site.node.attributes[i];
    if (attribute.name == std::string_view("scale") && attribute.real == 0)
      attribute.real = 1 / std::sqrt(static_cast<double>(site.shape(kQuery).back()));
    call.set(attribute);
  }
  attend(site, call, key, value);
}

void emit_repeated(Site& site) {
  const auto [key, value] = keys_and_values(site, true);
  call_attention(site, key, value);
}

std::vector<ak_attribute> with_reshapes(std::vector<ak_attribute> attributes) {
  attributes.insert(attributes.end(), {int_attribute("keys", 0), int_attribute("values", 0)});
  return attributes;
}

}  // namespace

const Operators& attention_operators() {
  static const Operators all{
      {"attention", 3, 6, check_attention, [](Query& q) { infer_like(ak_attention_op(), q); },
       [](Site& s) { call_attention(s, s.input(kKey), s.input(kValue)); }, 0, 0,
       attributes_of(ak_attention_op())},
      {"attention of repeated heads", 0, 0, nullptr, nullptr, emit_repeated, 0, 0,
       with_reshapes(attributes_of(ak_attention_op()))},
      {"attention in pieces", 0, 0, nullptr, nullptr, emit_pieces, 0, 1U << kKeyAxes,
       with_reshapes({int_attribute("scores", 0), int_attribute("weights", 0),
                      int_attribute("axis", -1), int_attribute("zero_empty_rows", 0)}),
       attention_suits}};
  return all;
}

}  // namespace autokernel::graph
