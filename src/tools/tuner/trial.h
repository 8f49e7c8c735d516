// One call on random data, on which kernels are checked and timed beside the op's untuned choice.
#pragma once

#include <list>

#include "src/tools/tuner/call.h"

namespace autokernel::tuner {

// An op's definition with these kernels, and no tuning table.
class UntunedOp {
 public:
  UntunedOp(const ak_op& op, std::vector<const ak_kernel*> kernels);
  UntunedOp(const UntunedOp&) = delete;
  UntunedOp& operator=(const UntunedOp&) = delete;

  const ak_op* get() const { return &op_; }

 private:
  std::vector<const ak_kernel*> kernels_;
  ak_kernel_list list_;
  ak_op op_;
};

class Trial {
 public:
  Trial(Context context, const ak_op& op, const Call& call);

  const Call& call() const { return call_; }
  std::string shape_class() const { return untuned_->plan.shape_class(); }
  const ak_kernel& untuned_kernel() const { return *untuned_kernel_; }
  double untuned_seconds() const { return untuned_seconds_; }

  // What runs with the tables that are compiled in.
  const ak_kernel& tuned_kernel();

  // Relative to the untuned choice; 0 if the kernel does not take the call. Throws if its result
  // differs from that choice's.
  double speed_of(const ak_kernel& kernel, int rounds);

 private:
  struct Prepared {
    Prepared(const Context& context, const ak_op* op, const Arguments& arguments);
    Plan plan;
    std::vector<char> scratch;
  };

  // Starts from the outputs' first values, and leaves their bytes in `results`.
  Report run_once(Prepared& prepared, std::vector<std::vector<uint32_t>>& results);
  const ak_kernel& kernel_in(const Report& report) const;
  double seconds_per_run(Prepared& prepared, double estimate);

  Context context_;
  const ak_op& op_;
  const Call& call_;
  UntunedOp untuned_op_;
  std::list<DeviceTensor> tensors_;
  std::optional<PackedWeights> packed_;
  Arguments arguments_;
  std::vector<ak_address> addresses_;
  std::vector<std::vector<uint32_t>> initial_;
  std::vector<std::vector<uint32_t>> expected_;
  std::vector<std::vector<uint32_t>> found_;
  std::optional<Prepared> untuned_;
  const ak_kernel* untuned_kernel_ = nullptr;
  double untuned_seconds_ = 0;
};

// Needs no data, unless the call's weights are packed.
std::string class_of(const Context& context, const ak_op& op, const Call& call);

// Throws unless the kernel passes the op's self-check, on its samples and against its reference.
void verify_kernel(const Context& context, const ak_op& op, const ak_kernel& kernel);

}  // namespace autokernel::tuner
