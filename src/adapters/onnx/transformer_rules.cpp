// What exporters and ONNX Runtime's optimiser fuse around a transformer's attention.
#include <numeric>

#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {
namespace {

ak_attribute fused_epsilon_of(const Node& node) {
  return float_attribute("epsilon", node.get("epsilon", 1e-12F));
}

void check_skip_norm(const Candidate& candidate) {
  takes_f32(candidate);
  candidate.require_only({0, 1, 2, 3, 4}, {0, 3}, {"epsilon"});
}

// The bias comes first, as a matmul's epilogue wants it.
std::string skip_sum(Site& site, size_t bias) {
  Graph::Names terms{site.plus_input(site.in(0), bias), site.in(1)};
  if (!site.node.has_output(3)) return site.step("add", std::move(terms));
  site.give("add", std::move(terms), {}, 3);
  return site.out(3);
}

void check_embedding(const Candidate& candidate) {
  if (candidate.node.has_input(1) != candidate.node.has_input(4))
    decline("it has only one of the segments and their table");
}

// In bytes, the five weights are followed by the mask, their scales and their zero points.
void give_embedding(Site& site, bool is_quantized) {
  const Node& node = site.node;
  const auto weights = [&](size_t input, const std::string& rows = "") {
    std::string stored =
        rows.empty() ? site.in(input) : site.step("gather", {site.in(input), rows});
    if (!is_quantized) return stored;
    return site.step("dequantize", {stored, site.in(input + 6), site.in(input + 11)});
  };
  const std::string positions =
      !is_quantized && node.has_input(8) ? site.in(8) : site.count_to(site.extent(site.in(0), 1));
  std::string sum = site.step("add", {weights(2, site.in(0)), weights(3, positions)});
  if (node.has_input(1)) sum = site.step("add", {sum, weights(4, site.in(1))});
  site.give("layer_norm", {sum, weights(5), weights(6)}, {fused_epsilon_of(node)});
  if (node.has_output(2)) site.give("identity", {sum}, {}, 2);
  if (!node.has_output(1)) return;
  if (!node.has_input(7))
    return site.give("broadcast", {site.as_i32(site.graph.list({0})), site.extent(site.in(0), 0)},
                     {}, 1);
  const std::string ones = site.step("equal", {site.in(7), site.as_i32(site.graph.list({1}))});
  const std::string counts = site.step("reduce", {site.step("cast", {ones}), site.graph.list({1})},
                                       {int_attribute("keep_axes", 0)});
  site.give("cast", {counts}, {string_attribute("to", "i32")}, 1);
}

std::function<void(Site&)> after_bias(const char* op) {
  return [op](Site& site) { site.give(op, {site.plus_input(site.in(0), 1)}); };
}

void check_fused_matmul(const Candidate& candidate) {
  takes_f32(candidate);
  candidate.require_unset({"transBatchA", "transBatchB"});
  for (const size_t input : {0, 1}) candidate.require_rank(input, 2, AK_MAX_RANK);
}

void fused_matmul(Site& site) {
  const auto factor = [&](size_t input, const char* flag) {
    if (site.node.integer(flag, 0) == 0) return site.in(input);
    Shape axes(site.input(input).rank);
    std::iota(axes.begin(), axes.end(), 0);
    std::reverse(axes.end() - 2, axes.end());
    return site.step("transpose", {site.in(input), site.graph.list(axes)});
  };
  const Graph::Names factors{factor(0, "transA"), factor(1, "transB")};
  if (site.node.get("alpha", 1.0F) == 1) return site.give("matmul", factors);
  site.give("multiply", {site.step("matmul", factors), site.number("alpha", 1)});
}

// Turns input 0, of (batch, head, token, feature) or with the heads side by side in `heads_shape`.
// The tables' rows are taken at any `positions`.
void give_turned(Site& site, size_t cosines, const std::string& positions,
                 const std::string& heads_shape) {
  const bool is_flat = site.input(0).rank == 3;
  const int64_t turned = site.node.integer("rotary_embedding_dim", 0);
  const auto table = [&](size_t input) {
    std::string rows =
        positions.empty() ? site.in(input) : site.step("gather", {site.in(input), positions});
    if (turned > 0) rows = site.part(rows, -1, "", site.graph.list({turned / 2}));
    return site.step("unsqueeze", {rows, site.graph.list({is_flat ? -2 : -3})});
  };
  const std::string x =
      is_flat ? site.step("reshape", {site.in(0), heads_shape}, {int_attribute("copy_zeros", 1)})
              : site.in(0);
  const std::string result = site.step("rotary", {x, table(cosines), table(cosines + 1)},
                                       {pairing_of(site.node, "interleaved")});
  site.give("reshape", {result, site.step("shape", {site.in(0)})});
}

void check_rotary(const Candidate& candidate) {
  takes_f32_first(candidate);
  candidate.require_rank(0, 3, 4);
  if (candidate.node.integer("rotary_embedding_dim", 0) % 2 != 0)
    decline("rotary_embedding_dim is odd");
}

void check_own_rotary(const Candidate& candidate) {
  check_rotary(candidate);
  candidate.require_only(
      {0, 1, 2, 3}, {0},
      {"num_heads", "rotary_embedding_dim", "interleaved", "is_packed_batching", "scale"});
  candidate.require_unset({"is_packed_batching"});
  candidate.require_rank(1, 0, 2);
  if (candidate.node.get("scale", 1.0F) != 1) decline("it has a scale");
}

// With fewer than two axes, the positions are only the first token's.
void own_rotary(Site& site) {
  const std::string positions =
      site.input(1).rank == 2 ? site.in(1)
                              : site.step("add", {site.shaped(site.in(1), {1}),
                                                  site.count_to(site.extent(site.in(0), -2))});
  const std::string features =
      site.step("multiply", {site.extent(site.in(2), 1), site.graph.list({2})});
  give_turned(site, 2, positions,
              site.node.integer("rotary_embedding_dim", 0) > 0
                  ? site.graph.list({0, 0, site.node.integer("num_heads", 0), -1})
                  : site.step("concat", {site.graph.list({0, 0, -1}), features}));
}

}  // namespace

ak_attribute pairing_of(const Node& node, const char* flag) {
  return string_attribute("pairing", node.integer(flag, 0) != 0 ? "neighbours" : "halves");
}

const Rules& transformer_rules() {
  static const Rules rules{
      {"com.microsoft::SkipLayerNormalization", 1, check_skip_norm,
       [](Site& s) {
         s.give("layer_norm", {skip_sum(s, 4), s.in(2), s.in(3)}, {fused_epsilon_of(s.node)});
       }},
      {"com.microsoft::SkipSimplifiedLayerNormalization", 1, check_skip_norm,
       [](Site& s) { s.give("rms_norm", {skip_sum(s, 3), s.in(2)}, {fused_epsilon_of(s.node)}); }},
      {"com.microsoft::EmbedLayerNormalization", 1, check_embedding,
       [](Site& s) { give_embedding(s, false); }},
      {"com.microsoft::QEmbedLayerNormalization", 1, check_embedding,
       [](Site& s) { give_embedding(s, true); }},
      {"com.microsoft::Gelu", 1, takes_f32, as("gelu")},
      {"com.microsoft::BiasGelu", 1, takes_f32, after_bias("gelu")},
      {"com.microsoft::FastGelu", 1, takes_f32, after_bias("gelu_tanh")},
      {"com.microsoft::QuickGelu", 1, takes_f32,
       [](Site& s) { s.give("swish", {s.in(0), s.number("alpha", 1.702F)}); }},
      {"com.microsoft::FusedMatMul", 1, check_fused_matmul, fused_matmul},
      {"RotaryEmbedding", 23, check_rotary,
       [](Site& s) {
         give_turned(s, 1, s.in(3), s.graph.list({0, 0, s.node.integer("num_heads", 0), -1}));
       }},
      {"com.microsoft::RotaryEmbedding", 1, check_own_rotary, own_rotary}};
  return rules;
}

}  // namespace autokernel::onnx
