#include <queue>

#include "src/graph/passes/links.h"
#include "src/graph/passes/passes.h"

namespace autokernel::graph {
namespace {

void refuse_missing_values(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    graph.naming(node.source, [&] {
      for (const int value : node.inputs) {
        if (value != kAbsent && graph.values[value].role == Value::kMissing)
          reject("nothing gives its input \"", graph.values[value].name, "\"");
      }
    });
  }
  for (const int value : graph.outputs) {
    if (graph.values[value].role == Value::kMissing)
      reject("nothing gives the output \"", graph.values[value].name, "\"");
  }
}

// The nodes that read what `write` overwrites, or a view of it.
std::vector<int> readers_before(Graph& graph, const Links& links, int write) {
  const int state = graph.nodes[write].inputs[0], writer = links.writers[state];
  const std::string& name = graph.values[state].name;
  if (graph.values[state].role != Value::kState &&
      (writer == kAbsent || !is_write(graph.nodes[writer])))
    reject("\"", name, "\" is not a state");
  if (graph.values[state].is_overwritten) reject("another node writes \"", name, "\" too");
  std::vector<int> views{state}, readers;
  while (!views.empty()) {
    const int view = views.back();
    views.pop_back();
    if (std::exchange(graph.values[view].is_overwritten, true)) continue;
    for (const int reader : links.readers[view]) {
      if (reader == kAbsent) reject("it overwrites the output \"", graph.values[view].name, "\"");
      const Node& node = graph.nodes[reader];
      if (reader != write) readers.push_back(reader);
      if (node.op->has(Operator::kMayAlias) && node.inputs[0] == view)
        views.insert(views.end(), node.outputs.begin(), node.outputs.end());
    }
  }
  return readers;
}

// Each node that is left waits for another that is left.
[[noreturn]] void refuse_cycle(const Graph& graph, const std::vector<std::vector<int>>& earlier,
                               const std::vector<size_t>& waits) {
  const auto is_left = [&](int node) { return waits[node] > 0; };
  int node = 0;
  while (!is_left(node)) ++node;
  for (std::vector<bool> seen(waits.size()); !seen[node];) {
    seen[node] = true;
    node = *std::find_if(earlier[node].begin(), earlier[node].end(), is_left);
  }
  graph.blame(
      graph.nodes[node].source,
      Error(AK_INVALID_ARGUMENT, "it is in a cycle, and so would have to run before itself"));
}

}  // namespace

void sort_nodes(Graph& graph) {
  refuse_missing_values(graph);
  const Links links(graph);
  const size_t count = graph.nodes.size();
  std::vector<std::vector<int>> earlier(count), later(count);
  std::vector<size_t> waits(count);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int index = 0; index < static_cast<int>(count); ++index) {
    const Node& node = graph.nodes[index];
    if (is_write(node))
      graph.naming(node.source, [&] { earlier[index] = readers_before(graph, links, index); });
    for (const int value : node.inputs) {
      if (value != kAbsent && links.writers[value] != kAbsent)
        earlier[index].push_back(links.writers[value]);
    }
    for (const int other : earlier[index]) later[other].push_back(index);
    waits[index] = earlier[index].size();
    if (waits[index] == 0) ready.push(index);
  }
  std::vector<Node> sorted;
  sorted.reserve(count);
  while (!ready.empty()) {
    const int index = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[index]));
    for (const int other : later[index]) {
      if (--waits[other] == 0) ready.push(other);
    }
  }
  if (sorted.size() < count) refuse_cycle(graph, earlier, waits);
  graph.nodes = std::move(sorted);
}

}  // namespace autokernel::graph
