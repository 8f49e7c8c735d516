#include "src/graph/program.h"

#include <set>

#include "src/graph/views.h"

namespace autokernel::graph {
namespace {

constexpr size_t kAlignment = 256;

struct Life {
  Block* block;
  size_t first;
  size_t last;
};

}  // namespace

Ref::Ref(const Array& array) : Tensor(array), block(std::make_shared<Block>()) {
  block->bytes = dense_bytes(array);
  block->known = array.memory;
}

void Program::plan_memory(bool on_cpu) {
  std::vector<Life> lives;
  std::map<const Block*, size_t> places;
  const auto use = [&](Block* block, size_t time) {
    if (block->known || (on_cpu && (block->input != kAbsent || block->output != kAbsent))) return;
    const auto [place, is_new] = places.emplace(block, lives.size());
    if (is_new) lives.push_back({block, block->input != kAbsent ? 0 : time, time});
    lives[place->second].last = time;
  };
  for (const Ref& input : inputs) use(input.block.get(), 0);
  for (size_t time = 0; time < steps.size(); ++time) {
    for (const Step::Operand& operand : steps[time].operands) use(operand.block.get(), time);
  }
  for (const Ref& output : outputs) use(output.block.get(), steps.size());

  // A result that takes its input's place prolongs that block's life, and has none of its own.
  std::map<Block*, Block*> hosts;
  for (size_t time = 0; time < steps.size(); ++time) {
    Block *input = steps[time].reusable, *result = steps[time].operands.back().block.get();
    if (places.count(input) == 0 || places.count(result) == 0) continue;
    Life& life = lives[places[input]];
    if (life.last != time) continue;
    life.last = lives[places[result]].last;
    lives[places[result]].block = nullptr;
    places[result] = places[input];
    hosts[result] = life.block;
  }
  lives.erase(std::remove_if(lives.begin(), lives.end(),
                             [](const Life& life) { return life.block == nullptr; }),
              lives.end());

  // The largest go first, each into the lowest gap that holds it.
  std::stable_sort(lives.begin(), lives.end(),
                   [](const Life& a, const Life& b) { return a.block->bytes > b.block->bytes; });
  // By spans of steps, so that a block is compared only with those of its time.
  constexpr size_t kSpan = 64;
  std::vector<std::vector<const Life*>> placed(steps.size() / kSpan + 1);
  for (const Life& life : lives) {
    std::vector<std::pair<size_t, size_t>> taken;
    for (size_t span = life.first / kSpan; span <= life.last / kSpan; ++span) {
      for (const Life* other : placed[span]) {
        if (other->last >= life.first && life.last >= other->first)
          taken.emplace_back(other->block->offset, other->block->bytes);
      }
      placed[span].push_back(&life);
    }
    std::sort(taken.begin(), taken.end());
    size_t offset = 0;
    for (const auto& [start, bytes] : taken) {
      if (offset + life.block->bytes <= start) break;
      offset = std::max(offset, (start + bytes + kAlignment - 1) / kAlignment * kAlignment);
    }
    life.block->offset = offset;
    workspace_bytes = std::max(workspace_bytes, offset + life.block->bytes);
  }
  for (const auto& [block, host] : hosts) block->offset = host->offset;
}

size_t Program::own_bytes() const {
  constexpr size_t kPlanBytes = 4096;
  size_t bytes = steps.size() * kPlanBytes + fates.size() * sizeof(Fate);
  std::set<const Block*> seen;
  const auto count = [&](const Block& block) {
    if (!block.known || block.is_constant || !seen.insert(&block).second) return;
    bytes += block.bytes * (1 + block.packed.size() + (block.uploaded ? 1 : 0));
  };
  for (const Step& step : steps) {
    for (const Step::Operand& operand : step.operands) count(*operand.block);
  }
  for (const Ref& output : outputs) count(*output.block);
  return bytes;
}

}  // namespace autokernel::graph
