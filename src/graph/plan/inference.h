// Works a program's shapes out, again and again. Only what follows from a change is done anew.
#pragma once

#include "src/graph/plan/program.h"

namespace autokernel::graph {

// A list of indices for each node. They lie together, because a run leaves the caches cold.
class IndexLists {
 public:
  void add(int index) { indices_.push_back(index); }
  void end_list() { ends_.push_back(indices_.size()); }

  template <class Test>
  bool any_of(size_t list, Test&& test) const {
    return std::any_of(indices_.data() + ends_[list], indices_.data() + ends_[list + 1], test);
  }

 private:
  std::vector<int> indices_;
  std::vector<size_t> ends_{0};
};

class Inference {
 public:
  explicit Inference(const Program& program);

  // Those inputs that are known must be on the host. The others' data is not read.
  void update(const std::vector<Tensor>& inputs);

  // Whether the last update changed the value, or anything that its node reads.
  bool has_touched(int value) const { return news_[value] != kNone; }

  Shapes shapes;

 private:
  enum News : uint8_t { kNone, kTouched, kChanged };

  void update_node(const Node& node);

  const Program& program_;
  IndexLists sources_;  // Places in `news_`.
  std::vector<int> earlier_terms_;
  std::vector<News> news_;  // Of the values, and then of the terms.
  bool is_whole_ = false;   // The last update finished.
};

}  // namespace autokernel::graph
