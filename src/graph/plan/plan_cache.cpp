#include "src/graph/plan/plan_cache.h"

namespace autokernel::graph {
namespace {

// All that a plan depends on. Strings count by their addresses.
class PlanKey {
 public:
  explicit PlanKey(const Call& call) {
    add(reinterpret_cast<intptr_t>(call.op));
    for (int i = 0; i < call.op->input_count + call.output_count; ++i) {
      const Ref* tensor = call.operands[i];
      if (tensor == nullptr) continue;
      const auto alignment = static_cast<int64_t>(tensor->byte_offset % 16);
      add(int64_t{tensor->layout} << 32 | tensor->dtype.code << 24 | tensor->dtype.bits << 16 |
          alignment << 12 | tensor->rank << 8 | i);
      for (int axis = 0; axis < tensor->rank; ++axis) {
        add(tensor->shape[axis]);
        if (tensor->shape[axis] > 1) add(tensor->strides[axis]);
      }
    }
    for (int i = 0; i < call.attribute_count; ++i) {
      const ak_attribute& attribute = call.attributes[i];
      int64_t value = attribute.integer;
      if (attribute.type == AK_ATTRIBUTE_FLOAT) std::memcpy(&value, &attribute.real, sizeof value);
      if (attribute.type == AK_ATTRIBUTE_STRING)
        value = reinterpret_cast<intptr_t>(attribute.string);
      add(reinterpret_cast<intptr_t>(attribute.name) * 4 + attribute.type);
      add(value);
    }
  }

  const int64_t* begin() const { return words_.data(); }
  const int64_t* end() const { return begin() + size_; }

  uint64_t hash = 0;

 private:
  void add(int64_t word) {
    words_[size_++] = word;
    hash = (hash << 7 | hash >> 57) + static_cast<uint64_t>(word);
  }

  std::array<int64_t, 1 + AK_MAX_OPERANDS * (1 + 2 * AK_MAX_RANK) + 2 * AK_MAX_ATTRIBUTES> words_;
  size_t size_ = 0;
};

Plan prepared(const Context& context, const Call& call) {
  const DLDevice device = context.wrap(nullptr, AK_U8, {}).device;
  Arguments arguments{
      {}, {}, {call.attributes.begin(), call.attributes.begin() + call.attribute_count}};
  arguments.inputs.resize(call.op->input_count);
  for (int i = 0; i < call.op->input_count + call.output_count; ++i) {
    if (call.operands[i] == nullptr) continue;
    Tensor tensor = *call.operands[i];
    if (tensor.layout == AK_LAYOUT_STRIDED) tensor.device = device;
    tensor.data = nullptr;
    (i < call.op->input_count ? arguments.inputs[i].emplace() : arguments.outputs.emplace_back()) =
        tensor;
  }
  return {context, call.op, arguments};
}

}  // namespace

CachedPlan& PlanCache::plan_for(const Context& context, const Call& call) {
  const PlanKey key(call);
  for (auto [entry, last] = entries_.equal_range(key.hash); entry != last; ++entry) {
    Entry& found = entry->second;
    if (std::equal(key.begin(), key.end(), found.key.begin(), found.key.end())) return found.plan;
  }
  return entries_.emplace(key.hash, Entry{{key.begin(), key.end()}, {prepared(context, call)}})
      ->second.plan;
}

void PlanCache::keep_only(const std::vector<Schedule::Step>& steps) {
  for (const Schedule::Step& step : steps) step.plan->is_used = true;
  for (auto entry = entries_.begin(); entry != entries_.end();)
    entry =
        std::exchange(entry->second.plan.is_used, false) ? std::next(entry) : entries_.erase(entry);
}

}  // namespace autokernel::graph
