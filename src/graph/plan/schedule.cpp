#include "src/graph/plan/schedule.h"

namespace autokernel::graph {
namespace {

// The free parts of a workspace that grows at its end.
class Gaps {
 public:
  size_t take(size_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->bytes >= bytes && (best == gaps_.end() || gap->bytes < best->bytes)) best = gap;
    }
    if (best == gaps_.end()) {
      if (gaps_.empty() || gaps_.back().end() != size) gaps_.push_back({size, 0});
      best = gaps_.end() - 1;
      best->bytes = bytes;
      size = best->end();
    }
    const size_t offset = best->offset;
    *best = {offset + bytes, best->bytes - bytes};
    if (best->bytes == 0) gaps_.erase(best);
    return offset;
  }

  void give_back(size_t offset, size_t bytes) {
    auto gap = std::partition_point(gaps_.begin(), gaps_.end(),
                                    [offset](const Gap& each) { return each.offset < offset; });
    if (gap != gaps_.end() && gap->offset == offset + bytes) {
      bytes += gap->bytes;
      gap = gaps_.erase(gap);
    }
    if (gap != gaps_.begin() && (gap - 1)->end() == offset) {
      (gap - 1)->bytes += bytes;
    } else if (gaps_.size() < kMostGaps) {
      gaps_.insert(gap, {offset, bytes});
    }
  }

  size_t size = 0;

 private:
  // Further ones stay unused, so that a search takes a bounded time.
  static constexpr size_t kMostGaps = 256;

  struct Gap {
    size_t offset, bytes;
    size_t end() const { return offset + bytes; }
  };

  std::vector<Gap> gaps_;  // In order.
};

}  // namespace

void Schedule::place_blocks(size_t resting_bytes) {
  for (int time = 0; time < static_cast<int>(steps.size()); ++time) {
    for (int i = 0; i < steps[time].operand_count; ++i) {
      const int index = operands[steps[time].first_operand + i].block;
      if (index != kAbsent) blocks[index].last_step = time;
    }
  }
  Gaps gaps;
  std::vector<const Block*> freed;
  size_t first_resting = 0, bytes_at_rest = 0;
  for (int time = 0; time < static_cast<int>(steps.size()); ++time) {
    const Step& step = steps[time];
    const auto each_block = [&](const auto& visit) {
      for (int i = 0; i < step.operand_count; ++i) {
        const int index = operands[step.first_operand + i].block;
        if (index != kAbsent && blocks[index].base == Block::kWorkspace && blocks[index].bytes > 0)
          visit(blocks[index]);
      }
    };
    each_block([&](Block& block) {
      if (std::exchange(block.is_placed, true)) return;
      Block* input = step.reusable != kAbsent ? &blocks[step.reusable] : nullptr;
      if (input != nullptr && input->base == Block::kWorkspace && input->last_step == time &&
          input->bytes == block.bytes && input != &block) {
        block.offset = input->offset;
        input->last_step = kAbsent;
      } else {
        block.offset = gaps.take(aligned(block.bytes));
      }
    });
    each_block([&](Block& block) {
      if (block.last_step != time) return;
      block.last_step = kAbsent;
      if (block.bytes > resting_bytes) return gaps.give_back(block.offset, aligned(block.bytes));
      freed.push_back(&block);
      for (bytes_at_rest += aligned(block.bytes); bytes_at_rest > resting_bytes; ++first_resting) {
        const Block& oldest = *freed[first_resting];
        gaps.give_back(oldest.offset, aligned(oldest.bytes));
        bytes_at_rest -= aligned(oldest.bytes);
      }
    });
  }
  workspace_bytes = gaps.size;
}

}  // namespace autokernel::graph
