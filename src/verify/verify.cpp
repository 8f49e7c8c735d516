// The self-check: every kernel of an op against its reference, on the op's own samples.
#include <map>
#include <set>

#include "src/verify/sample.h"

namespace autokernel::verify {
namespace {

class Verification : public ak_sample_sink {
 public:
  struct Verdict {
    const ak_kernel* kernel;
    int cases = 0;
    ak_status status = AK_OK;
    std::string message{};
  };

  Verification(Context context, const ak_op& op)
      : ak_sample_sink{&add_from_op}, context_(std::move(context)), op_(op) {
    if (const char* reason = ak_context_fallback_reason(context_.get()); *reason != '\0')
      fail(AK_UNAVAILABLE, op.name, ": ", reason);
    if (op.samples == nullptr) fail(AK_UNSUPPORTED, op.name, ": this op has no samples");
    const ak_device_info& device = context_.device();
    for (const ak_kernel* kernel : kernels_of(op)) {
      if (kernel !=
          find_kernel(op, device.backend, device.cpu_level, kernel->variant, kernel->types))
        continue;
      verdicts_.push_back({kernel});
      variants_.insert(kernel->variant);
    }
  }

  std::vector<Verdict> run() {
    const char* omitted = omission_for(op_, context_.device().backend, "");
    if (verdicts_.empty() && omitted != nullptr) fail(AK_UNAVAILABLE, op_.name, ": ", omitted);
    const ak_status status = op_.samples(this);
    if (setup_status_ != AK_OK) fail(setup_status_, setup_message_.data());
    if (status != AK_OK) fail(status, op_.name, ": its samples could not be listed");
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

  void try_sample(const ak_arguments& outline) {
    const Sample sample(context_, op_, outline, random_);
    Arguments arguments = sample.arguments();
    for (const std::string& variant : variants_) try_variant(sample, arguments, variant, nullptr);

    if (op_.pack == nullptr) return;
    std::optional<PackedWeights> packed;
    try {
      packed.emplace(context_, &op_, arguments);
    } catch (const Error& error) {
      // Not all weights can be packed, and not all types are built.
      if (error.status() == AK_INVALID_ARGUMENT || error.status() == AK_UNSUPPORTED) return;
      throw;
    }
    const ak_kernel* packer = ak_packed_kernel(packed->get());
    if (packer == nullptr) return;
    packed->replace_weights(arguments);
    for (const std::string& variant : variants_) try_variant(sample, arguments, variant, packer);
  }

  // A kernel that packs weights or checks indices shares the verdict of the one that it serves.
  void try_variant(const Sample& sample, Arguments arguments, const std::string& variant,
                   const ak_kernel* packer) {
    arguments.variant = variant.c_str();
    std::array<char, AK_MESSAGE_SIZE> message{};
    std::set<const ak_kernel*> launched;
    const ak_status status = capture(message.data(), [&] {
      check(arguments.with_c_arguments(
          [&](auto* c) { return ak_supports(context_.get(), &op_, c); }));
      const Plan plan(context_, &op_, arguments);
      for (int32_t i = 0; const ak_kernel* kernel = ak_plan_kernel(plan.get(), i); ++i)
        launched.insert(kernel);
      if (launched.empty()) return;
      sample.reset_outputs();
      Report report;
      plan.run(arguments.addresses(), nullptr, &report);
      if (report.fell_back()) fail(AK_DEVICE_ERROR, report.fallback_reason);
      context_.synchronize();
      sample.check_outputs();
    });
    if (!launched.empty()) launched.insert(packer);
    for (Verdict& verdict : verdicts_) {
      // The device's refusals name the kernel; the rest only say that the sample is not for it.
      const bool is_named = std::strstr(message.data(), verdict.kernel->name) != nullptr;
      if (status == AK_UNSUPPORTED && launched.empty()) {
        if (is_named) refusals_[verdict.kernel] = message.data();
      } else if (launched.count(verdict.kernel) > 0 ||
                 (launched.empty() && status != AK_OK && verdict.kernel->variant == variant)) {
        ++verdict.cases;
        if (verdict.status != AK_OK || status == AK_OK) continue;
        verdict.status = status;
        verdict.message = message.data();
      }
    }
  }

  Context context_;
  const ak_op& op_;
  std::mt19937 random_{1};
  std::vector<Verdict> verdicts_;
  std::set<std::string> variants_;
  std::map<const ak_kernel*, std::string> refusals_;
  ak_status setup_status_ = AK_OK;
  std::array<char, AK_MESSAGE_SIZE> setup_message_{};
};

void require_host_data(const ak_operand* schemas, const ak_tensor* const* tensors, int count) {
  for (int i = 0; i < count; ++i) {
    const ak_tensor* tensor = tensors[i];
    if (tensor == nullptr || is_empty(*tensor)) continue;
    if (!on_host(*tensor) || tensor->layout != AK_LAYOUT_STRIDED || tensor->data == nullptr)
      reject(schemas[i].name, " must be a strided host tensor with data");
  }
}

}  // namespace
}  // namespace autokernel::verify

ak_status ak_verify(ak_context* context, const ak_op* op,
                    void (*visit)(const ak_verdict* verdict, void* user), void* user) {
  using namespace autokernel;
  return guarded([&] {
    Registry().add(op);  // It refuses a definition that is broken, or of another version.
    std::string failure;
    for (const auto& found : verify::Verification(Context::sharing(context), *op).run()) {
      const ak_verdict verdict{sizeof(ak_verdict), found.kernel->name, found.cases, found.status,
                               found.message.c_str()};
      if (visit != nullptr) visit(&verdict, user);
      if (found.status != AK_OK && found.status != AK_UNSUPPORTED && failure.empty())
        failure = concat(op->name, ": ", found.kernel->name, ": ", found.message);
    }
    if (!failure.empty()) fail(AK_CHECK_FAILED, failure);
  });
}

ak_status ak_check(const ak_op* op, const ak_arguments* arguments,
                   const ak_tensor* const* outputs_before) {
  using namespace autokernel;
  return guarded([&] {
    if (op == nullptr) reject("op is null");
    verify::with_op_call(*op, arguments, [&](const ak_op_call& after) {
      ak_op_call before = after;
      if (outputs_before != nullptr) before.outputs = outputs_before;
      for (int i = 0; i < op->output_count; ++i) {
        if (before.outputs[i] == nullptr || !same_shape(*before.outputs[i], *after.outputs[i]))
          reject("outputs_before lacks a tensor of ", op->outputs[i].name, "'s shape");
      }
      verify::require_host_data(op->inputs, after.inputs, op->input_count);
      verify::require_host_data(op->outputs, before.outputs, op->output_count);
      verify::require_host_data(op->outputs, after.outputs, op->output_count);
      const verify::Expectation expectation(*op, before);
      for (int i = 0; i < op->output_count; ++i) expectation.check(i, *after.outputs[i]);
    });
  });
}
