#include "src/tools/tuner/trial.h"

#include <chrono>

#include "src/tools/tuner/random_data.h"

namespace autokernel::tuner {
namespace {

// Shorter turns flatter a GPU kernel that draws much power.
constexpr double kTurnSeconds = 0.02;

// A kernel that takes this many times as long cannot win, so it is neither checked nor timed well.
constexpr double kHopeless = 1.6;

// What waiting for a device may add to a short timing.
constexpr double kWaitSeconds = 20e-6;

template <class Work>
double seconds_of(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Sums in another order, or in TF32, stay far within this share of the largest value. The
// self-check, which every winner passes, has the op's real bounds.
void require_close(const Tensor& output, const char* name, const std::vector<uint32_t>& found,
                   const std::vector<uint32_t>& expected) {
  const int64_t count = element_count(output);
  if (std::memcmp(found.data(), expected.data(), count * element_bytes(output)) == 0) return;
  const double share = !is_real(output.dtype) ? 0 : output.dtype.bits == 32 ? 0x1p-8 : 0x1p-6;
  with_element_type(output.dtype, [&](auto zero) {
    const auto at = [&](const std::vector<uint32_t>& bytes, int64_t index) {
      decltype(zero) element;
      std::memcpy(&element, reinterpret_cast<const char*>(bytes.data()) + index * sizeof element,
                  sizeof element);
      return static_cast<double>(element);
    };
    double largest = 0;
    for (int64_t i = 0; i < count; i += count / 4096 | 1) {
      if (std::isfinite(at(expected, i))) largest = std::max(largest, std::fabs(at(expected, i)));
    }
    for (int64_t i = 0; i < count; ++i) {
      const double ours = at(found, i), theirs = at(expected, i);
      if (ours == theirs || (std::isnan(ours) && std::isnan(theirs)) ||
          std::fabs(ours - theirs) <= share * std::max(largest, std::fabs(theirs))) {
        continue;
      }
      fail(AK_CHECK_FAILED, "wrong answer: ", name, " is ", ours, " at element ", i, "; expected ",
           theirs);
    }
  });
}

}  // namespace

UntunedOp::UntunedOp(const ak_op& op, std::vector<const ak_kernel*> kernels)
    : kernels_(std::move(kernels)), list_(*op.kernels), op_(op) {
  list_.kernels = kernels_.data();
  list_.count = static_cast<int32_t>(kernels_.size());
  list_.tuning_count = 0;
  op_.kernels = &list_;
}

Trial::Prepared::Prepared(const Context& context, const ak_op* op, const Arguments& arguments)
    : plan(context, op, arguments), scratch(plan.scratch_bytes()) {}

Trial::Trial(Context context, const ak_op& op, const Call& call)
    : context_(std::move(context)),
      op_(op),
      call_(call),
      untuned_op_(op, kernels_of(op)),
      arguments_(call.arguments(op)) {
  const auto fill = [&](Tensor& tensor, std::vector<uint32_t>& memory, bool is_indices = false) {
    const auto seed = static_cast<unsigned>(tensors_.size() + 1);
    const Tensor values = random_in(memory, tensor.dtype, shape_of(tensor), seed);
    if (is_indices) std::fill(memory.begin(), memory.end(), 0);  // The one that every axis has.
    tensor = tensors_.emplace_back(context_, values);
  };
  for (size_t i = 0; i < arguments_.inputs.size(); ++i) {
    std::optional<Tensor>& input = arguments_.inputs[i];
    std::vector<uint32_t> memory;
    if (input) fill(*input, memory, (op.inputs[i].flags & AK_OPERAND_INDICES) != 0);
    if (input && call.packed && (op.inputs[i].flags & AK_OPERAND_WEIGHTS) != 0)
      input = packed_.emplace(context_, &op, *input, arguments_.attributes).tensor();
  }
  for (Tensor& output : arguments_.outputs) fill(output, initial_.emplace_back());
  addresses_ = arguments_.addresses();
  untuned_.emplace(context_, untuned_op_.get(), arguments_);
  untuned_kernel_ = &kernel_in(run_once(*untuned_, expected_));
  untuned_seconds_ = seconds_per_run(*untuned_, kTurnSeconds);
}

Report Trial::run_once(Prepared& prepared, std::vector<std::vector<uint32_t>>& results) {
  const std::vector<Tensor>& outputs = arguments_.outputs;
  const auto on_host = [&](std::vector<uint32_t>& memory, size_t i) {
    memory.resize(initial_[i].size());
    return Tensor(memory.data(), outputs[i].dtype, shape_of(outputs[i]));
  };
  for (size_t i = 0; i < outputs.size(); ++i) context_.copy(on_host(initial_[i], i), outputs[i]);
  Report report;
  prepared.plan.run(addresses_, prepared.scratch.data(), &report);
  context_.synchronize();
  results.resize(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) context_.copy(outputs[i], on_host(results[i], i));
  return report;
}

// Runs for about a turn, if a run takes `estimate`.
double Trial::seconds_per_run(Prepared& prepared, double estimate) {
  const int runs = static_cast<int>(std::ceil(kTurnSeconds / std::max(estimate, 1e-7)));
  const double seconds = seconds_of([&] {
    for (int i = 0; i < runs; ++i) prepared.plan.run(addresses_, prepared.scratch.data());
    context_.synchronize();
  });
  return seconds / runs;
}

const ak_kernel& Trial::kernel_in(const Report& report) const {
  for (const ak_kernel* kernel : kernels_of(op_)) {
    if (kernel->name == report.kernel) return *kernel;
  }
  reject("shape ", call_.text, " has nothing to compute");
}

const ak_kernel& Trial::tuned_kernel() {
  Prepared compiled(context_, &op_, arguments_);
  return kernel_in(run_once(compiled, found_));
}

double Trial::speed_of(const ak_kernel& kernel, int rounds) {
  if (&kernel == untuned_kernel_) return 1;
  const UntunedOp op(op_, {&kernel});
  Arguments forced = arguments_;
  forced.variant = kernel.variant;
  std::optional<Prepared> prepared;
  try {
    prepared.emplace(context_, op.get(), forced);
  } catch (const Error& error) {
    if (error.status() == AK_UNSUPPORTED || error.status() == AK_TOO_LARGE) return 0;
    throw;
  }
  seconds_per_run(*prepared, kTurnSeconds);  // Warms it up.
  double seconds = seconds_per_run(*prepared, untuned_seconds_ * 8);
  if (seconds > kHopeless * untuned_seconds_ + kWaitSeconds) return untuned_seconds_ / seconds;

  run_once(*prepared, found_);
  for (size_t i = 0; i < found_.size(); ++i)
    require_close(arguments_.outputs[i], op_.outputs[i].name, found_[i], expected_[i]);
  // Ratios within a round cancel what else the machine was doing at the time.
  std::vector<double> ratios(rounds);
  for (double& ratio : ratios) {
    untuned_seconds_ = seconds_per_run(*untuned_, untuned_seconds_);
    seconds = seconds_per_run(*prepared, seconds);
    ratio = untuned_seconds_ / seconds;
  }
  std::sort(ratios.begin(), ratios.end());
  return ratios[ratios.size() / 2];
}

std::string class_of(const Context& context, const ak_op& op, const Call& call) {
  if (call.packed) return Trial(context, op, call).shape_class();
  Arguments arguments = call.arguments(op);
  for (std::optional<Tensor>& input : arguments.inputs) {
    if (input) input = context.wrap(nullptr, input->dtype, shape_of(*input));
  }
  for (Tensor& output : arguments.outputs)
    output = context.wrap(nullptr, output.dtype, shape_of(output));
  return Plan(context, UntunedOp(op, kernels_of(op)).get(), arguments).shape_class();
}

void verify_kernel(const Context& context, const ak_op& op, const ak_kernel& kernel) {
  std::vector<const ak_kernel*> kernels{&kernel};
  for (const ak_kernel* other : kernels_of(op)) {
    // One with other arguments may prepare this one's, as packing does.
    if (other->buffer_count != kernel.buffer_count) kernels.push_back(other);
  }
  struct Verdict {
    const char* kernel;
    std::string failure = "it was not checked";
  } verdict{kernel.name};
  const auto visit = [](const ak_verdict* found, void* user) {
    auto& wanted = *static_cast<Verdict*>(user);
    if (found->kernel == wanted.kernel)
      wanted.failure = found->status == AK_OK ? "" : found->message;
  };
  ak_verify(context.get(), UntunedOp(op, kernels).get(), visit, &verdict);
  if (!verdict.failure.empty()) fail(AK_CHECK_FAILED, "the self-check failed: ", verdict.failure);
}

}  // namespace autokernel::tuner
