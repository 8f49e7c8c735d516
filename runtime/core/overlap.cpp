#include "runtime/core/overlap.h"

#include <numeric>

namespace autokernel::runtime {
namespace {

// Decides whether a sum of steps, each taken 0 to `limit` times, can equal a distance.
class StepSum {
 public:
  void add(int64_t step, int64_t limit) {
    if (step == 0 || limit == 0) return;
    int at = 0;
    while (at < count_ && terms_[at].step > step) ++at;
    if (at < count_ && terms_[at].step == step) {
      terms_[at].limit += limit;
      return;
    }
    for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
    terms_[at] = {step, limit, 0, 0};
  }

  void add_axes(const ak_tensor& tensor) {
    for (int axis = 0; axis < tensor.rank; ++axis) {
      add(std::abs(tensor.strides[axis]) * element_bytes(tensor), tensor.shape[axis] - 1);
    }
    add(1, element_bytes(tensor) - 1);
  }

  bool may_reach(int64_t distance) {
    for (int i = count_ - 1; i >= 0; --i) {
      terms_[i].most = terms_[i + 1].most + terms_[i].step * terms_[i].limit;
      terms_[i].divisor = std::gcd(terms_[i + 1].divisor, terms_[i].step);
    }
    return search(0, distance);
  }

 private:
  struct Term {
    int64_t step;
    int64_t limit;
    int64_t most;     // The largest sum of this term and the smaller ones.
    int64_t divisor;  // Of every such sum.
  };

  bool search(int at, int64_t distance) {
    if (at == count_) return distance == 0;
    const Term& term = terms_[at];
    if (distance % term.divisor != 0) return false;
    for (int64_t times = std::min(term.limit, distance / term.step);
         times >= 0 && distance - times * term.step <= terms_[at + 1].most; --times) {
      if (--budget_ < 0 || search(at + 1, distance - times * term.step)) return true;
    }
    return false;
  }

  std::array<Term, 2 * AK_MAX_RANK + 2> terms_{};  // Largest step first; one spare stays zero.
  int count_ = 0;
  int budget_ = 100000;
};

}  // namespace

Overlap find_overlap_within_reach(const ak_tensor& a, Reach a_reach, uint64_t a_position,
                                  const ak_tensor& b, Reach b_reach, uint64_t b_position) {
  if (a_position == b_position && same_type(a.dtype, b.dtype) && same_shape(a, b) &&
      std::equal(a.strides, a.strides + a.rank, b.strides)) {
    return Overlap::kIdentical;
  }
  // A shared byte is some steps up from a's first byte, and some steps down from b's last.
  StepSum steps;
  steps.add_axes(a);
  steps.add_axes(b);
  const auto distance =
      static_cast<int64_t>(b_position - a_position) + b_reach.end - 1 - a_reach.begin;
  return steps.may_reach(distance) ? Overlap::kPartial : Overlap::kNone;
}

}  // namespace autokernel::runtime
