// A program, with offsets and variants for one set of inputs. One run at a time has it.
#pragma once

#include <deque>

#include "src/graph/plan/inference.h"
#include "src/graph/plan/plan_cache.h"
#include "src/graph/plan/schedule.h"

namespace autokernel::graph {

// Binding again writes over the last binding, and passes the nodes that would write the same.
class Binding final : public Builder {
 public:
  static std::unique_ptr<Binding> of(const Program& program);

  // Those inputs that are known must be on the host. The others' data is not read.
  void bind(const std::vector<Tensor>& inputs);

  // Dense, with no data.
  Tensor output(size_t index) const;
  const Schedule& schedule() const { return schedule_; }
  size_t table_bytes() const { return table_.size(); }
  void* table_memory() const { return table_memory_ ? table_memory_->data : nullptr; }

  // The nodes that run, where a fused one stands for its parts.
  const std::vector<const Node*>& emitted() const { return emitted_; }

  // What the ops use.
  void emit(const Node& node) override;
  bool on_cpu() const override { return program_.target.on_cpu(); }
  const Ref& ref(int value) override;
  const Ref& set_ref(int value, const Ref& ref) override;
  const Ref& place(int value, const Order& order) override;
  Ref temporary(DLDataType type, const Dims& shape, const Order& order) override;
  Ref table(const Array& elements) override;
  void record(const Call& call) override;

 private:
  // How much of each list has been written.
  enum List : uint8_t { kRefs, kReads, kBlocks, kSteps, kOperands, kEmitted, kListCount };
  using Counts = std::array<int, kListCount>;

  struct Trace {
    Counts end{};
    bool uses_table = false;  // Which is written anew each time.
  };

  struct RefNote {
    int value;
    bool has_changed;
  };

  Binding(const Program& program, std::unique_ptr<Inference> inference);

  template <class Items>
  auto& write(List list, Items& items, const typename Items::value_type& item) {
    const auto index = static_cast<size_t>(counts_[list]++);
    return index < items.size() ? (items[index] = item) : items.emplace_back(item);
  }

  void bind_node(size_t index);
  const Ref* read(int value);
  void give_output(size_t index);
  void upload_table();
  int reusable_input(const Call& call) const;

  const Program& program_;
  std::unique_ptr<Inference> inference_;
  IndexLists shapes_read_;     // For each node.
  std::vector<Trace> traces_;  // The same.
  bool is_in_step_ = false;  // So far, the lists have been written just where they were last time.
  bool is_whole_ = false;    // The last binding finished.
  Counts counts_{};

  Schedule schedule_;
  PlanCache plans_;
  std::deque<Ref> refs_;
  std::vector<RefNote> notes_;  // Beside the refs.
  std::vector<int> ref_of_;     // For each value.
  std::vector<int> reads_;      // Of refs.
  std::vector<const Node*> emitted_;
  int source_ = kAbsent;     // Of the node that is being bound.
  int first_own_ref_ = 0;    // The same.
  bool uses_table_ = false;  // The same.
  std::vector<char> table_;  // What is known, and kernels read.
  std::optional<DeviceTensor> table_memory_;
};

}  // namespace autokernel::graph
