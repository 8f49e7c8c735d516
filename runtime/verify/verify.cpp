// The self-check: every kernel of an op against its reference, on the op's own samples.
#include <map>

#include "autokernel/op.hpp"
#include "packed_weights.h"
#include "plan.h"
#include "verify/sample.h"

namespace autokernel::runtime {
namespace {

class Verification : public ak_sample_sink {
 public:
  struct Verdict {
    const ak_kernel* kernel;
    int cases = 0;
    ak_status status = AK_OK;
    std::string message{};
  };

  Verification(std::shared_ptr<Context> context, const ak_op& op)
      : ak_sample_sink{&add_from_op}, context_(std::move(context)), op_(op) {
    if (!context_->fallback_reason().empty()) fail(AK_UNAVAILABLE, context_->fallback_reason());
    if (op.samples == nullptr) fail(AK_UNSUPPORTED, "this op has no samples");
    for (int i = 0; i < op.kernels->count; ++i) {
      const ak_kernel* kernel = op.kernels->kernels[i];
      if (kernel == find_kernel(op, context_->info().backend, context_->cpu_level(),
                                kernel->variant, kernel->types)) {
        verdicts_.push_back({kernel});
      }
    }
  }

  std::vector<Verdict> run() {
    const char* omitted = omission_for(op_, context_->info().backend, "");
    if (verdicts_.empty() && omitted != nullptr) fail(AK_UNAVAILABLE, omitted);
    const ak_status status = op_.samples(this);
    if (setup_status_ != AK_OK) fail(setup_status_, setup_message_.data());
    if (status != AK_OK) fail(status, "its samples could not be listed");
    for (Verdict& verdict : verdicts_) {
      if (verdict.cases > 0 || verdict.status != AK_OK) continue;
      const auto refusal = refusals_.find(verdict.kernel);
      verdict.status = refusal != refusals_.end() ? AK_UNSUPPORTED : AK_CHECK_FAILED;
      verdict.message = refusal != refusals_.end() ? refusal->second : "no sample reaches it";
    }
    return verdicts_;
  }

 private:
  static void add_from_op(ak_sample_sink* sink, const ak_arguments* arguments) {
    auto& self = *static_cast<Verification*>(sink);
    if (self.setup_status_ != AK_OK) return;
    self.setup_status_ = capture(self.setup_message_.data(), [&] { self.try_sample(*arguments); });
  }

  void try_sample(const ak_arguments& arguments) {
    Sample sample(context_, BoundCall::with_outputs(op_, &arguments), random_);
    try_variants(sample, sample.call(), nullptr);

    const int operand = weights_operand(op_);
    if (operand < 0 || op_.pack == nullptr || context_->device() != nullptr) return;
    std::optional<PackedWeights> packed;
    try {
      packed.emplace(context_, BoundCall(op_, arguments.attributes, arguments.attribute_count),
                     sample.call().tensor(operand));
    } catch (const Error& error) {
      // Not all weights can be packed, and not all types are built.
      if (error.status() == AK_INVALID_ARGUMENT || error.status() == AK_UNSUPPORTED) return;
      throw;
    }
    BoundCall call = sample.call();
    call.set_tensor(operand, packed->tensor());
    try_variants(sample, call, packed->kernel());
  }

  // A kernel that packs weights or checks indices shares the verdict of the one that it serves.
  void try_variants(Sample& sample, const BoundCall& call, const ak_kernel* packer) {
    for (const Verdict& verdict : verdicts_) {
      const ak_kernel* kernel = verdict.kernel;
      std::array<char, AK_MESSAGE_SIZE> message{};
      bool reached = false;
      const ak_kernel* checker = nullptr;
      const ak_status status = capture(message.data(), [&] {
        PlanRequest request = request_for(*context_, call, kernel->variant);
        request.types = kernel->types;
        const Route route(*context_, call, request);
        reached = !route.program().steps.empty();
        if (!reached) return;
        if (route.program().checks_on_device) checker = route.program().steps[0].kernel;
        sample.reset_outputs();
        bool touched = false;
        route.run(*context_, call, addresses_of(call), nullptr, false, touched);
        context_->index_fault().report();
        sample.check_outputs();
      });
      if (!reached && (status == AK_OK || status == AK_UNSUPPORTED)) {
        // The device's refusals name the kernel; the rest only say that the sample is not for it.
        if (std::strstr(message.data(), kernel->name) != nullptr)
          refusals_[kernel] = message.data();
        continue;
      }
      record(kernel, status, message.data());
      record(packer, status, message.data());
      record(checker, status, message.data());
    }
  }

  void record(const ak_kernel* kernel, ak_status status, const char* message) {
    for (Verdict& verdict : verdicts_) {
      if (verdict.kernel != kernel) continue;
      ++verdict.cases;
      if (verdict.status != AK_OK || status == AK_OK) continue;
      verdict.status = status;
      verdict.message = message;
    }
  }

  std::shared_ptr<Context> context_;
  const ak_op& op_;
  std::mt19937 random_{1};
  std::vector<Verdict> verdicts_;
  std::map<const ak_kernel*, std::string> refusals_;
  ak_status setup_status_ = AK_OK;
  std::array<char, AK_MESSAGE_SIZE> setup_message_{};
};

}  // namespace
}  // namespace autokernel::runtime

using namespace autokernel;
using namespace autokernel::runtime;

ak_status ak_verify(ak_context* context, const ak_op* op,
                    void (*visit)(const ak_verdict* verdict, void* user), void* user) {
  return guarded_for(op, [&](const ak_op& definition) {
    std::string failure;
    for (const auto& found : Verification(present(context, "context").state, definition).run()) {
      const ak_verdict verdict{sizeof(ak_verdict), found.kernel->name, found.cases, found.status,
                               found.message.c_str()};
      if (visit != nullptr) visit(&verdict, user);
      if (found.status != AK_OK && found.status != AK_UNSUPPORTED && failure.empty()) {
        failure = concat(found.kernel->name, ": ", found.message);
      }
    }
    if (!failure.empty()) fail(AK_CHECK_FAILED, failure);
  });
}

ak_status ak_check(const ak_op* op, const ak_arguments* arguments,
                   const ak_tensor* const* outputs_before) {
  return guarded_for(op, [&](const ak_op& definition) {
    const BoundCall after = BoundCall::with_outputs(definition, arguments);
    ak_arguments earlier = *arguments;
    if (outputs_before != nullptr) earlier.outputs = outputs_before;
    const BoundCall before = BoundCall::with_outputs(definition, &earlier);
    for (const BoundCall* call : {&before, &after}) {
      for (int operand = 0; operand < call->operand_count(); ++operand) {
        const Tensor* tensor = call->tensor(operand);
        if (tensor == nullptr || is_empty(*tensor)) continue;
        if (!on_host(*tensor) || is_packed(*tensor) || tensor->data == nullptr) {
          reject(call->schema(operand).name, " must be a strided host tensor with data");
        }
      }
    }
    const Expectation expectation(before);
    for (int index = 0; index < definition.output_count; ++index) {
      expectation.check(index, *after.tensor(definition.input_count + index));
    }
  });
}
