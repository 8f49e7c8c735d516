// Ops that write into a cache of some capacity. The past and the present may be one buffer.
#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {
namespace {

class GroupedAttention {
 public:
  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPositions,
    kTotal,
    kCosines,
    kSines,
    kPositions,
    kBias
  };

  static void check(const Candidate& candidate) {
    const Node& node = candidate.node;
    candidate.require_only(
        {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, {0, 1, 2},
        {"num_heads", "kv_num_heads", "scale", "softcap", "local_window_size", "causal",
         "do_rotary", "rotary_interleaved", "smooth_softmax", "qk_output", "sliding_window_cache",
         "kv_cache_bit_width", "k_quant_type", "v_quant_type", "qk_norm_epsilon", "q_norm_epsilon",
         "k_norm_epsilon"});
    candidate.require_unset(
        {"smooth_softmax", "qk_output", "sliding_window_cache", "kv_cache_bit_width"});
    for (const Input input : {kQuery, kPastKey, kPastValue})
      candidate.require_input(input, {AK_F32});
    const int64_t heads = node.integer("num_heads", 0), shared = node.integer("kv_num_heads", 0);
    if (shared <= 0 || heads <= 0 || heads > INT32_MAX || heads % shared != 0)
      decline("num_heads is ", heads, "; expected a multiple of kv_num_heads, ", shared);
    if (node.integer("do_rotary", 0) != 0 && !(node.has_input(kCosines) && node.has_input(kSines)))
      decline("it sets do_rotary, and has no tables");
    if (!node.has_output(1) || !node.has_output(2)) decline("it gives no present");
    if (node.has_input(kKey) && candidate.input(kKey).rank == 3 &&
        candidate.input(kKey).shape[1] == 0)
      decline("it adds no keys");
  }

  explicit GroupedAttention(Site& site)
      : site_(site),
        node_(site.node),
        heads_(node_.integer("num_heads", 0)),
        shared_(node_.integer("kv_num_heads", 0)) {
    // Every layer then asks for the same positions, which the graph works out once.
    const auto first =
        std::find_if(site.model.nodes.begin(), site.model.nodes.end(), [&](const Node& each) {
          return each.op == node_.op && each.inputs[kLastPositions] == node_.inputs[kLastPositions];
        });
    tokens_ = site.extent(site.model.values[first->inputs[kQuery]].name, 1);
    total_ = site.shaped(site.in(kTotal), {1});
    lengths_ = site.step(
        "add", {site.shaped(site.in(kLastPositions), {-1, 1}), site.as_i32(site.graph.list({1}))});
    // A first prompt that is padded has fewer keys than tokens.
    starts_ = site.step("maximum", {site.step("subtract", {lengths_, site.as_i32(tokens_)}),
                                    site.as_i32(site.graph.list({0}))});
    positions_ = site.step("add", {starts_, site.as_i32(site.count_to(tokens_))});
  }

  void give() {
    Graph::Names parts = projections();
    for (std::string& part : parts)
      part = site_.step("transpose", {part, site_.graph.list({0, 2, 1, 3})});
    const std::string key = cached(kPastKey, parts[1]), value = cached(kPastValue, parts[2]);
    give_heads_joined(
        site_, site_.step("attention", {parts[0], key, value, site_.in(kBias), lengths_, starts_},
                          {float_attribute("scale", node_.get("scale", 0.0F)),
                           float_attribute("soft_cap", std::max(node_.get("softcap", 0.0F), 0.0F)),
                           int_attribute("causal", node_.integer("causal", 1)),
                           int_attribute("window",
                                         std::clamp<int64_t>(node_.integer("local_window_size", -1),
                                                             0, INT32_MAX)),
                           int_attribute("zero_empty_rows", 1)}));
  }

 private:
  // (batch, token, head, feature).
  std::string with_heads(Input input, int64_t count) {
    const std::string shape =
        site_.step("concat", {site_.graph.list({0}), tokens_, site_.graph.list({count, -1})});
    return site_.step("reshape", {site_.in(input), shape}, {int_attribute("copy_zeros", 1)});
  }

  Graph::Names projections() {
    if (node_.has_input(kKey))
      return {turned(with_heads(kQuery, heads_)), turned(with_heads(kKey, shared_)),
              with_heads(kValue, shared_)};
    const Graph::Names packed =
        site_.split(with_heads(kQuery, heads_ + 2 * shared_), 2, 2, {heads_ + shared_, shared_});
    Graph::Names parts = site_.split(turned(packed[0]), 2, 2, {heads_, shared_});
    parts.push_back(packed[1]);
    return parts;
  }

  std::string turned(const std::string& heads) {
    if (node_.integer("do_rotary", 0) == 0) return heads;
    const std::string places =
        site_.shaped(node_.has_input(kPositions) ? given_positions() : positions_, {0, 0, 1});
    return site_.step("rotary",
                      {heads, site_.step("gather", {site_.in(kCosines), places}),
                       site_.step("gather", {site_.in(kSines), places})},
                      {pairing_of(node_, "rotary_interleaved")});
  }

  // Of a first prompt's, ONNX Runtime reads only the first.
  std::string given_positions() {
    const std::string given = site_.part(site_.in(kPositions), 1, "", tokens_);
    const std::string first = site_.part(site_.shaped(given, {-1}), 0, "", site_.graph.list({1}));
    return site_.step("where", {site_.step("equal", {site_.as_i32(tokens_), total_}),
                                site_.step("add", {first, site_.count_to(tokens_)}), given});
  }

  // Gives the present, and returns what attention reads of it.
  std::string cached(Input past, const std::string& rows) {
    const size_t present = past - kPastKey + 1;
    const Graph::Names inputs{
        node_.has_input(past) ? site_.in(past) : site_.part(rows, 2, "", site_.graph.list({0})),
        rows, site_.shaped(positions_, {0, 1, -1}), total_};
    site_.give("scatter_rows", inputs, {}, present);
    const std::string cache = site_.out(present);
    return site_.part(cache, 2, "",
                      node_.has_input(kBias) ? site_.extent(site_.in(kBias), 3) : reach());
  }

  // The capacity may be far larger than the total. Rounded up, it seldom needs a new plan.
  std::string reach() {
    constexpr int64_t kStep = 64;
    const std::string total = site_.step("cast", {total_}, {string_attribute("to", "i64")});
    const std::string steps = site_.step(
        "quotient",
        {site_.step("add", {total, site_.graph.list({kStep - 1})}), site_.graph.list({kStep})});
    return site_.step("multiply", {steps, site_.graph.list({kStep})});
  }

  Site& site_;
  const Node& node_;
  int64_t heads_, shared_;
  std::string tokens_, total_, lengths_, starts_, positions_;
};

void check_tensor_scatter(const Candidate& candidate) {
  takes_f32_first(candidate);
  candidate.require_rank(0, 3, AK_MAX_RANK);
  const int64_t axis = candidate.node.integer("axis", -2);
  if (axis != -2 && axis != candidate.input(0).rank - 2)
    decline("its rows are not along the last axis but one");
  if (candidate.node.text("mode", "linear") != "linear") decline("it wraps around");
}

void tensor_scatter(Site& site) {
  std::string positions = site.count_to(site.extent(site.in(1), -2));
  if (site.node.has_input(2)) {
    Shape by_sequence(site.input(0).rank - 1, 1);
    by_sequence[0] = 0;
    positions = site.step("add", {site.shaped(site.in(2), by_sequence), positions});
  }
  site.give("scatter_rows", {site.in(0), site.in(1), positions});
}

}  // namespace

const Rules& cache_rules() {
  static const Rules rules{
      {"com.microsoft::GroupQueryAttention", 1, GroupedAttention::check,
       [](Site& s) { GroupedAttention(s).give(); }, 1U << GroupedAttention::kTotal},
      {"TensorScatter", 24, check_tensor_scatter, tensor_scatter}};
  return rules;
}

}  // namespace autokernel::onnx
