// Attention whose cache, if it has one, grows by concatenation.
#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

void require_heads(const Candidate& candidate, const char* name) {
  const int64_t heads = candidate.node.integer(name, 0);
  if (heads <= 0) decline(name, " is ", heads);
}

// The new keys or values after those of input `past`, which is also output `present`.
std::string after_past(Site& site, size_t past, const std::string& added, size_t present) {
  if (!site.node.has_input(past) && !site.node.has_output(present)) return added;
  const char* op = site.node.has_input(past) ? "concat" : "identity";
  Graph::Names parts{added};
  Attributes attributes;
  if (site.node.has_input(past))
    parts = {site.in(past), added}, attributes = {int_attribute("axis", -2)};
  if (!site.node.has_output(present)) return site.step(op, parts, attributes);
  site.give(op, parts, attributes, present);
  return site.out(present);
}

std::string past_length(Site& site, size_t past) {
  return site.node.has_input(past) ? site.extent(site.in(past), -2) : site.graph.list({0});
}

void check_standard(const Candidate& candidate) {
  const Node& node = candidate.node;
  for (const size_t input : {0, 1, 2, 4, 5}) candidate.require_input(input, {AK_F32});
  candidate.require_input(3, {AK_F32, AK_BOOL});
  for (const size_t input : {0, 1, 2}) candidate.require_rank(input, 3, 4);
  candidate.require_rank(3, 1, 4);
  if (candidate.input(0).rank == 3) require_heads(candidate, "q_num_heads");
  if (candidate.input(1).rank == 3) require_heads(candidate, "kv_num_heads");
  if (node.has_output(3) && node.has_input(3) && node.version >= 24 &&
      (node.has_input(4) || candidate.input(3).shape.back() < 0 ||
       candidate.input(3).shape.back() != candidate.input(1).shape[candidate.input(1).rank - 2]))
    decline("it gives its scores, and its mask may be too short");
  if (node.integer("right_window_size", -1) > 0) decline("it has a window to the right");
  if (node.get("scale", 1.0F) == 0) decline("its scale is 0");
}

// The kernel stores no scores, so these are worked out beside it, up to the stage that is asked
// for.
Expression scores_of(Site& site, const Graph::Names& inputs, bool is_causal, int64_t window) {
  const Expression query(site, inputs[0]), key(site, inputs[1]), mask(site, inputs[3]),
      lengths(site, inputs[4]), starts(site, inputs[5]);
  const Expression groups = query.reshaped(
      {key.extents(0, 2), query.extent(1)("quotient", {key.extent(1)}), query.extents(2)});
  const Expression scale = site.node.attributes.count("scale") > 0
                               ? query.number(site.node.get("scale", 1.0F))
                               : 1 / query.extent(3).as(AK_F32)("sqrt");
  Expression scores = groups("matmul", {key.unsqueezed({2}).transposed({0, 1, 2, 4, 3})})
                          .reshaped({query.extents(0, 3), key.extent(2)}) *
                      scale;
  const int64_t stage = site.node.integer("qk_matmul_output_mode", 0);
  if (const float cap = site.node.get("softcap", 0.0F); stage > 0 && cap > 0)
    scores = (scores / cap)("tanh") * cap;
  if (stage < 2) return scores;
  if (!inputs[3].empty()) scores = scores + mask;
  const Expression places = key.extent(2).counted(), hidden = query.number(-HUGE_VAL);
  const auto by_sequence = [](const Expression& list) {
    return list.as(AK_I64).shaped({-1, 1, 1, 1});
  };
  if (!inputs[4].empty()) scores = where(places < by_sequence(lengths), scores, hidden);
  const Expression age = query.extent(2).counted().unsqueezed({1}) + by_sequence(starts) - places;
  if (is_causal) scores = where(age < query.integer(0), hidden, scores);
  if (window > 0) scores = where(age < query.integer(window), scores, hidden);
  return stage == 2
             ? scores
             : where(scores.reduced("max", {-1}) == hidden, query.number(0), scores("softmax"));
}

void standard(Site& site) {
  const Node& node = site.node;
  const auto heads = [&](size_t input, const char* count) {
    return site.input(input).rank == 4 ? site.in(input)
                                       : heads_first(site, site.in(input), node.integer(count, 0));
  };
  const std::string query = heads(0, "q_num_heads");
  std::string key = after_past(site, 4, heads(1, "kv_num_heads"), 1);
  std::string value = after_past(site, 5, heads(2, "kv_num_heads"), 2);
  std::string mask = site.in(3), lengths, starts;
  if (node.has_input(3) && same_type(*site.input(3).type, AK_BOOL))
    mask = site.step("where", {mask, site.graph.number(0), site.graph.number(-HUGE_VALF)});
  // From opset 24, a mask that is too short leaves the last keys out.
  if (node.has_input(3) && node.version >= 24) {
    key = site.part(key, 2, "", site.extent(mask, -1));
    value = site.part(value, 2, "", site.extent(mask, -1));
  }
  const int64_t window =
      std::clamp<int64_t>(node.integer("left_window_size", -1), -1, INT32_MAX - 1) + 1;
  const bool is_causal =
      node.integer("is_causal", 0) != 0 || node.integer("right_window_size", -1) == 0;
  if (node.has_input(6)) {
    const std::string given = site.shaped(site.in(6), {-1, 1});
    lengths = site.as_i32(site.step("minimum", {given, site.extent(key, 2)}));
    starts = site.as_i32(site.step("subtract", {given, site.extent(query, 2)}));
  } else if (is_causal || window > 0) {
    starts = site.as_i32(past_length(site, 4));
  }
  const Graph::Names inputs{query, key, value, mask, lengths, starts};
  if (node.has_output(3)) scores_of(site, inputs, is_causal, window).give(3);
  const Attributes attributes{
      float_attribute("scale", node.get("scale", 0.0F)),
      float_attribute("soft_cap", std::max(node.get("softcap", 0.0F), 0.0F)),
      int_attribute("causal", is_causal ? 1 : 0), int_attribute("window", window),
      int_attribute("zero_empty_rows", 1)};
  if (site.input(0).rank == 4) return site.give("attention", inputs, attributes);
  give_heads_joined(site, site.step("attention", inputs, attributes));
}

// Whether each key counts, by ONNX Runtime's mask: a flag for each, or else a list of each
// sequence's end, and perhaps of its start.
std::string counted_keys(Site& site, size_t mask, const std::string& key) {
  const int rank = site.input(mask).rank;
  if (rank > 1) {
    const std::string flags =
        site.step("greater", {site.in(mask), site.as_i32(site.graph.list({0}))});
    return site.step("unsqueeze", {flags, site.graph.list(rank == 2 ? Shape{1, 2} : Shape{1})});
  }
  const std::string batch = site.extent(key, 0),
                    places = site.as_i32(site.count_to(site.extent(key, 2)));
  const std::string twice = site.step("add", {batch, batch}),
                    length = site.extent(site.in(mask), 0);
  const auto by_sequence = [&](const std::string& start, const std::string& end) {
    return site.shaped(site.part(site.in(mask), 0, start, end), {-1, 1, 1, 1});
  };
  const std::string starts =
      site.step("multiply", {by_sequence(site.step("subtract", {length, batch}), ""),
                             site.as_i32(site.step("equal", {length, twice}))});
  return site.step("and", {site.step("less", {places, by_sequence("", batch)}),
                           site.step("greater_equal", {places, starts})});
}

// For ONNX Runtime's own ops. A masked key's score is only lowered, so no row is ever empty.
struct OwnAttention {
  void give(Site& site, const std::string& query, const std::string& key,
            const std::string& value) const {
    std::string addend = site.in(bias), starts;
    if (site.node.has_input(mask)) {
      addend =
          site.plus_input(site.step("where", {counted_keys(site, mask, key), site.graph.number(0),
                                              site.number("mask_filter_value", -10000)}),
                          bias);
    }
    const int64_t causal = site.node.integer("unidirectional", 0) == 1 ? 1 : 0;
    if (causal != 0) {  // A single query sees every key.
      const std::string is_single =
          site.step("equal", {site.extent(query, 2), site.graph.list({1})});
      starts = site.as_i32(
          site.step("where", {is_single, site.extent(key, 2), past_length(site, past)}));
    }
    give_heads_joined(site, site.step("attention", {query, key, value, addend, "", starts},
                                      {float_attribute("scale", site.node.get("scale", 0.0F)),
                                       int_attribute("causal", causal)}));
  }

  size_t mask, bias, past;  // Inputs.
};

void check_multi_head(const Candidate& candidate) {
  const Node& node = candidate.node;
  takes_f32_first(candidate);
  candidate.require_only({0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2},
                         {"num_heads", "scale", "unidirectional", "mask_filter_value"});
  require_heads(candidate, "num_heads");
  if (!node.has_input(1) || !node.has_input(2)) decline("its keys and values are packed");
  candidate.require_rank(0, 3, 3);
  candidate.require_rank(1, 3, 4);
  candidate.require_rank(2, candidate.input(1).rank, candidate.input(1).rank);
  candidate.require_rank(4, 1, 3);
}

// Keys and values that come as heads have had their bias.
void multi_head(Site& site) {
  const auto heads = [&](size_t input, const std::string& start, const std::string& end) {
    if (site.input(input).rank == 4) return site.in(input);
    const std::string tokens =
        site.node.has_input(3)
            ? site.step("add", {site.in(input), site.part(site.in(3), 0, start, end)})
            : site.in(input);
    return heads_first(site, tokens, site.node.integer("num_heads", 0));
  };
  // Constant bounds let each bias join the matmul before it.
  const int64_t declared = site.input(0).shape.back();
  const std::string one = declared > 0 ? site.graph.list({declared}) : site.extent(site.in(0), 2);
  const std::string two = site.step("add", {one, one}), query = heads(0, "", one);
  const std::string key = after_past(site, 6, heads(1, one, two), 1);
  OwnAttention{4, 5, 6}.give(site, query, key, after_past(site, 7, heads(2, two, ""), 2));
}

void check_projected(const Candidate& candidate, size_t mask) {
  candidate.require_unset({"do_rotary", "past_present_share_buffer"});
  require_heads(candidate, "num_heads");
  candidate.require_rank(mask, 1, 3);
  const size_t sizes = candidate.node.get("qkv_hidden_sizes", Shape{}).size();
  if (sizes != 0 && sizes != 3) decline("qkv_hidden_sizes has ", sizes, " numbers; expected 3");
}

// The past and the present each hold the keys and then the values.
void give_projected(Site& site, const std::string& packed, const OwnAttention& attention) {
  Graph::Names parts = site.split(packed, 2, 3, site.node.get("qkv_hidden_sizes", Shape{}));
  for (std::string& part : parts) part = heads_first(site, part, site.node.integer("num_heads", 0));
  if (site.node.has_input(attention.past) || site.node.has_output(1)) {
    const std::string first = site.graph.list({0});
    const std::string added = site.step("concat", {site.step("unsqueeze", {parts[1], first}),
                                                   site.step("unsqueeze", {parts[2], first})});
    const Graph::Names both = site.split(after_past(site, attention.past, added, 1), 0, 2);
    for (const size_t which : {0, 1}) parts[1 + which] = site.step("squeeze", {both[which], first});
  }
  attention.give(site, parts[0], parts[1], parts[2]);
}

void check_packed(const Candidate& candidate) {
  takes_f32_first(candidate);
  candidate.require_only(
      {0, 1, 2, 3, 4, 5}, {0, 1},
      {"num_heads", "scale", "unidirectional", "mask_filter_value", "qkv_hidden_sizes", "do_rotary",
       "rotary_embedding_dim", "past_present_share_buffer"});
  check_projected(candidate, 3);
}

void check_quantized(const Candidate& candidate) {
  check_quantized_projection(candidate);
  candidate.require_only({0, 1, 2, 3, 4, 5, 6, 7, 8}, {0, 1},
                         {"num_heads", "scale", "unidirectional", "mask_filter_value", "do_rotary",
                          "past_present_share_buffer"});
  check_projected(candidate, 5);
}

}  // namespace

std::string heads_first(Site& site, const std::string& tokens, int64_t heads) {
  return site.step("transpose",
                   {site.shaped(tokens, {0, 0, heads, -1}), site.graph.list({0, 2, 1, 3})});
}

void give_heads_joined(Site& site, const std::string& heads) {
  site.give(
      "reshape",
      {site.step("transpose", {heads, site.graph.list({0, 2, 1, 3})}), site.graph.list({0, 0, -1})},
      {int_attribute("copy_zeros", 1)});
}

const Rules& attention_rules() {
  constexpr size_t kNone = SIZE_MAX;
  static const Rules rules{
      {"Attention", 23, check_standard, standard},
      {"com.microsoft::MultiHeadAttention", 1, check_multi_head, multi_head},
      {"com.microsoft::Attention", 1, check_packed,
       [](Site& s) {
         give_projected(s, s.step("matmul", {s.in(0), s.in(1), s.in(2)}), {3, 5, 4});
       }},
      {"com.microsoft::QAttention", 1, check_quantized,
       [](Site& s) { give_projected(s, quantized_projection(s), {5, kNone, 8}); }}};
  return rules;
}

}  // namespace autokernel::onnx
