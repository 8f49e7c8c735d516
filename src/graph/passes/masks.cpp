#include "src/graph/passes/passes.h"
#include "src/graph/passes/rewriter.h"
#include "src/graph/plan/ops/attention.h"

namespace autokernel::graph {
namespace {

// Attention's attributes that do what a mask does.
struct Band {
  bool is_causal;
  int64_t window;
};

std::optional<Band> band_of(const Array& mask) {
  if (mask.rank < 2 || is_empty(mask)) return {};
  const int row = mask.rank - 2, column = mask.rank - 1;
  const int64_t queries = mask.shape[row], keys = mask.shape[column];
  const auto element = [&](int64_t query, int64_t key) {
    Index at{};
    at[row] = query, at[column] = key;
    return read_element(mask, at);
  };
  // One row may stand for many, which then have no positions of their own.
  Band band{queries > 1 && keys >= queries && element(0, keys - 1) != 0, 0};
  while (band.is_causal && band.window < keys && element(queries - 1, keys - 1 - band.window) == 0)
    ++band.window;
  if (band.is_causal && band.window == 0) return {};

  Index extents{};
  for (int axis = 0; axis < row; ++axis)
    extents[axis] = mask.strides[axis] != 0 ? mask.shape[axis] : 1;
  extents[row] = queries;
  bool fits = true;
  for_each_index(extents.data(), column, [&](Index at) {
    const int64_t position = at[row] + keys - queries;
    for (int64_t& key = at[column]; fits && key < keys; ++key) {
      const bool is_seen = !band.is_causal || (key <= position && position - key < band.window);
      fits = read_element(mask, at) == (is_seen ? 0 : -HUGE_VAL);
    }
  });
  if (band.window == keys) band.window = 0;
  return fits ? std::optional(band) : std::nullopt;
}

bool is_scores(const Rewriter& rewriter, int value) {
  const Node* node = rewriter.writer_for_one(value);
  if (node != nullptr && (node->op->is("multiply") || node->op->is("divide")))
    node = rewriter.writer_for_one(node->inputs[0]);
  return node != nullptr && node->op->is("matmul");
}

bool add_masks_first(Rewriter& rewriter, const Node& softmax) {
  const Node* outer =
      softmax.op->is("softmax") ? rewriter.writer_for_one(softmax.inputs[0], "add") : nullptr;
  const Node* inner = outer != nullptr ? rewriter.writer_for_one(outer->inputs[0], "add") : nullptr;
  if (inner == nullptr || !is_scores(rewriter, inner->inputs[0])) return false;
  const auto sum = [&](int x, int y) {
    const bool is_open = rewriter[x].rank == AK_OPEN || rewriter[y].rank == AK_OPEN;
    const int result = rewriter.add_value(
        AK_F32, is_open ? AK_OPEN : std::max(rewriter[x].rank, rewriter[y].rank));
    rewriter.graph.values[result].narrow = rewriter[outer->outputs[0]].narrow;
    rewriter.add(node_of("add", {x, y}, {result}, outer->source));
    return result;
  };
  Node whole = softmax;
  whole.inputs[0] = sum(inner->inputs[0], sum(inner->inputs[1], outer->inputs[1]));
  return rewriter.replace_with(std::move(whole));
}

}  // namespace

void join_masks(Program& program) {
  Rewriter rewriter(program);
  rewriter.run([&](const Node& node) { return add_masks_first(rewriter, node); });
}

void understand_masks(Program& program) {
  std::unordered_map<int, std::optional<Band>> bands;
  for (Node& node : program.graph.nodes) {
    if (!(node.op->is("attention") || node.op->is("attention of repeated heads")) ||
        !node.has_input(kMask) || node.has_input(kLengths) || node.has_input(kStarts) ||
        node.integer("window") != 0)
      continue;
    const Array* mask = program.graph.values[node.inputs[kMask]].host_data();
    if (mask == nullptr) continue;
    const auto [entry, is_new] = bands.try_emplace(node.inputs[kMask]);
    if (is_new) entry->second = band_of(*mask);
    if (!entry->second) continue;
    node.inputs[kMask] = kAbsent;
    if (entry->second->is_causal) set_attribute(node, int_attribute("causal", 1));
    set_attribute(node, int_attribute("window", entry->second->window));
  }
}

}  // namespace autokernel::graph
