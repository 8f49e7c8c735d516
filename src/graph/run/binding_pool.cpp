#include "src/graph/run/binding_pool.h"

namespace autokernel::graph {
namespace {

constexpr size_t kMostKeptBindings = 16;
constexpr size_t kMostKeptBytes = 4 << 20;  // In one's key and table.

// All that a binding depends on.
std::string key_of(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::string key = "#";
  const auto add = [&](const void* bytes, size_t count) {
    key.append(static_cast<const char*>(bytes), count);
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    add(&input.rank, sizeof input.rank);
    add(input.shape, input.rank * sizeof(int64_t));
    add(input.strides, input.rank * sizeof(int64_t));
    if (!graph.values[graph.inputs[i]].is_known || is_empty(input)) continue;
    if (is_dense(input)) {
      add(element_address(input), dense_bytes(input));
      continue;
    }
    for_each_index(input, [&](const Index& at) {
      add(element_address(input, offset_of(input, at)), element_bytes(input));
    });
  }
  return key;
}

}  // namespace

void BindingPool::take(const std::string& key, std::list<Bound>& taken) {
  const std::lock_guard lock(mutex_);
  auto found =
      std::find_if(idle_.begin(), idle_.end(), [&](const Bound& each) { return each.key == key; });
  bool has_run = found != idle_.end() && found->runs > 0;
  if (found == idle_.end()) {
    const size_t hash = std::hash<std::string>()(key);
    has_run = std::count(recent_.begin(), recent_.end(), hash) > 0;
    recent_[misses_++ % recent_.size()] = hash;
    found =
        std::find_if(idle_.begin(), idle_.end(), [](const Bound& each) { return each.runs < 2; });
    if (found == idle_.end() && idle_.size() >= kMostKeptBindings) --found;
  }
  if (found == idle_.end()) {
    taken.emplace_back();
  } else {
    taken.splice(taken.end(), idle_, found);
  }
  taken.front().runs = std::max(has_run ? 1 : 0, taken.front().key == key ? taken.front().runs : 0);
}

std::shared_ptr<Bound> BindingPool::bound_to(const std::vector<Tensor>& inputs, bool will_run) {
  std::string key = key_of(program_.graph, inputs);
  const auto taken = std::make_shared<std::list<Bound>>();
  take(key, *taken);
  const std::shared_ptr<Bound> bound(&taken->front(), [this, taken](Bound*) {
    const std::lock_guard lock(mutex_);
    idle_.splice(idle_.begin(), *taken);
  });
  if (bound->key != key) {
    bound->key.clear();
    bound->replays = {};
    if (!bound->binding) bound->binding = Binding::of(program_);
    bound->binding->bind(inputs);
    bound->key = std::move(key);
  }
  const bool is_small = bound->key.size() + bound->binding->table_bytes() <= kMostKeptBytes;
  if (will_run) bound->runs = is_small ? std::min(bound->runs + 1, 2) : 1;
  return bound;
}

}  // namespace autokernel::graph
