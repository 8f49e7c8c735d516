#include "tests/support/on_target.h"

#include <map>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

namespace autokernel::testing {
namespace {

std::vector<const ak_kernel*> kernels_for(const ak_op* op, const Target& target) {
  std::vector<const ak_kernel*> kernels;
  std::copy_if(op->kernels->kernels, op->kernels->kernels + op->kernels->count,
               std::back_inserter(kernels), [&](const ak_kernel* kernel) {
                 return kernel->backend == target.backend &&
                        level_includes(target.level, kernel->cpu_level);
               });
  return kernels;
}

#ifdef BUILD_IS_NARROWED
constexpr bool kIsNarrowed = true;
#else
constexpr bool kIsNarrowed = false;
#endif

#ifdef __x86_64__
bool leaf7_has(unsigned part, int word, int bit) {
  std::array<unsigned, 4> words{};
  __get_cpuid_count(7, part, words.data(), &words[1], &words[2], &words[3]);
  return ((words[word] >> bit) & 1) != 0;
}
#endif

// The compiler's opinion, so that a fault in the library's cannot hide a level from the tests.
bool processor_has(ak_cpu_level level) {
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 =
      avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (level == AK_CPU_AVX2) return avx2;
  if (level == AK_CPU_AVX512) return avx512;
  const bool vnni = avx512 && __builtin_cpu_supports("avx512vnni"),
             vbmi = vnni && __builtin_cpu_supports("avx512vbmi");
  const bool bf16 = vbmi && __builtin_cpu_supports("avx512bf16");
  if (level == AK_CPU_AVX512_VNNI) return vnni;
  if (level == AK_CPU_AVX512_VBMI) return vbmi;
  if (level == AK_CPU_AVX512_BF16) return bf16;
  // Not every compiler knows these two.
  if (level == AK_CPU_AVX_VNNI) return avx2 && leaf7_has(1, 0, 4);
  if (level == AK_CPU_AMX) return bf16 && leaf7_has(0, 3, 25);
#elif defined(__linux__)
  if (level == AK_CPU_DOTPROD) return (getauxval(AT_HWCAP) & (1U << 20)) != 0;
  if (level == AK_CPU_I8MM) return (getauxval(AT_HWCAP2) & (1U << 13)) != 0;
#else
  if (level >= AK_CPU_DOTPROD) return ak_cpu_supports(level) != 0;
#endif
  return level == AK_CPU_BASELINE;
}

bool lists(const char* names, const char* name) {
  return concat(",", names, ",").find(concat(",", name, ",")) != std::string::npos;
}

bool agrees(double result, Expected expected) {
  if (std::isnan(expected.value)) return std::isnan(result);
  if (expected.tolerance > 0 && std::isfinite(expected.value)) {
    return std::fabs(result - expected.value) <= expected.tolerance;
  }
  return result == expected.value &&
         (expected.tolerance > 0 || std::signbit(result) == std::signbit(expected.value));
}

// A call's memory as it was at the start, and its twin on the device.
class Snapshot {
 public:
  Snapshot(const Context& context, const Call& call) : context_(context), call_(call) {
    keep(call.output);
    for (const auto& input : call.inputs) {
      if (input) keep(*input);
    }
  }

  Arguments arguments(bool on_device) {
    const auto view = [&](const Operand& operand) {
      Tensor tensor = operand.view;
      if (!on_device) return tensor;
      const DeviceTensor& twin =
          twins_.try_emplace(operand.memory.get(), context_, operand.memory->tensor())
              .first->second;
      tensor.data = twin.data;
      tensor.device = twin.device;
      return tensor;
    };
    Arguments result{{}, {view(call_.output)}, call_.attributes};
    for (const auto& input : call_.inputs) {
      result.inputs.push_back(input ? std::optional(view(*input)) : std::nullopt);
    }
    return result;
  }

  void fetch() const {
    for (const auto& [memory, twin] : twins_) context_.copy(twin, memory->tensor());
  }

  // Gives the output's elements their old values. True if that makes all memory as it was.
  bool undo_output() const {
    const Tensor& output = call_.output.view;
    const std::vector<uint8_t>& old = bytes_.at(call_.output.memory.get());
    for_each_index(output, [&](const Index& index) {
      char* element = element_address(output, offset_of(output, index));
      std::memcpy(element, &old[element - static_cast<char*>(output.data)], element_bytes(output));
    });
    if (const auto twin = twins_.find(call_.output.memory.get()); twin != twins_.end()) {
      context_.copy(twin->first->tensor(), twin->second);
    }
    return std::all_of(bytes_.begin(), bytes_.end(), [](const auto& entry) {
      return std::equal(entry.second.begin(), entry.second.end(), entry.first->data());
    });
  }

 private:
  void keep(const Operand& operand) {
    const GuardedBytes& memory = *operand.memory;
    bytes_[&memory].assign(memory.data(), memory.data() + memory.size());
  }

  const Context& context_;
  const Call& call_;
  std::map<const GuardedBytes*, std::vector<uint8_t>> bytes_;
  std::map<const GuardedBytes*, DeviceTensor> twins_;
};

std::string describe(const Call& call) {
  std::string text = concat(call.op->name, call.pack_weights ? ", packed" : "");
  for (const auto& input : call.inputs) text += "\n  in  " + (input ? input->describe() : "absent");
  text += "\n  out " + call.output.describe();
  for (const ak_attribute& attribute : call.attributes) {
    text += concat("\n  ", attribute.name, " = ");
    text += attribute.string != nullptr
                ? attribute.string
                : concat(attribute.real + static_cast<double>(attribute.integer));
  }
  return text;
}

// Empty if all are right.
std::string first_wrong_element(const Operand& output, const std::vector<Expected>& expected) {
  std::string wrong;
  auto next = expected.begin();
  for_each_index(output.view, [&](const Index& index) {
    const Expected& wanted = *next++;
    if (!wrong.empty() || agrees(output.at(index), wanted)) return;
    wrong = concat(output.at(index), " at ",
                   shape_text(Shape(index.begin(), index.begin() + output.view.rank)),
                   "; expected ", wanted.value, " within ", wanted.tolerance);
  });
  return wrong;
}

}  // namespace

std::vector<Target> quantized_targets(bool on_gpus_too) {
  std::vector<Target> targets(std::begin(kDotTargets), std::end(kDotTargets));
  std::copy_if(std::begin(kTargets), std::end(kTargets), std::back_inserter(targets),
               [&](const Target& target) {
                 return target.backend == AK_BACKEND_CPU ? target.level != AK_CPU_AVX512_VBMI
                                                         : on_gpus_too;
               });
  return targets;
}

bool is_required(const char* name) {
  const char* required = std::getenv("AUTOKERNEL_TEST_REQUIRE");
  return required != nullptr && lists(required, name);
}

ContextOptions OnTarget::options() const {
  ContextOptions result(GetParam().backend, AK_FALLBACK_NEVER);
  result.device = device_index_.c_str();
  result.cpu_level = GetParam().level;
  result.threads = 3;  // Uneven shares, whatever the machine has.
  return result;
}

void OnTarget::SetUp() {
  const Target& target = GetParam();
  setenv("AUTOKERNEL_METAL_LIBRARY", target.metal_library, 1);
  std::string missing = on_cpu() ? "this CPU lacks the instructions" : "no such device";
  if (on_cpu() && !lists(BUILT_CPU_TARGETS, target.name)) {
    missing = "this build left the level out";
  } else if (on_cpu()) {
    ASSERT_EQ(ak_cpu_supports(target.level) != 0, processor_has(target.level));
    if (processor_has(target.level)) device_index_ = "0";
  }
  for (const ak_device_info& device : on_cpu() ? std::vector<ak_device_info>() : devices()) {
    if (device.backend != target.backend || !device_index_.empty()) continue;
    if (device.unavailable_reason[0] != '\0') {
      missing = device.unavailable_reason;
    } else if ((device.is_gpu != 0) == target.gpu) {
      device_index_ = concat(device.index);
    }
  }
  if (device_index_.empty()) {
    ASSERT_FALSE(is_required(target.name)) << missing;
    GTEST_SKIP() << target.name << ": " << missing;
  }
  context_.emplace(options());
}

void OnTarget::TearDown() {
  unsetenv("AUTOKERNEL_METAL_LIBRARY");
  if (has_left_out_ && ran_.empty()) GTEST_SKIP() << "this build left its kernels out";
}

bool is_narrowed_build() { return kIsNarrowed; }

bool OnTarget::is_left_out(const ak_op* op, DLDataType type) {
  const auto has_type = [&](const ak_kernel* kernel) { return type_name(type) == kernel->types; };
  return kIsNarrowed &&
         std::none_of(op->kernels->kernels, op->kernels->kernels + op->kernels->count, has_type);
}

void OnTarget::check_call(const Call& call, const Reference& reference) {
  SCOPED_TRACE(describe(call));
  Snapshot snapshot(context(), call);
  if (kIsNarrowed) {
    const Error refusal =
        error_from([&] { const Plan plan(context(), call.op, snapshot.arguments(false)); });
    if (std::strstr(refusal.what(), "this build left") != nullptr) {
      has_left_out_ = true;
      return;
    }
  }
  std::vector<Expected> expected;
  for_each_index(call.output.view,
                 [&](const Index& index) { expected.push_back(reference(index)); });

  std::set<std::pair<std::string, bool>> runs{{"", false}, {"", !on_cpu()}};
  for (const ak_kernel* kernel : kernels_for(call.op, GetParam()))
    runs.emplace(kernel->variant, !on_cpu());
  for (const auto& [variant, on_device] : runs) {
    SCOPED_TRACE(
        concat("variant \"", variant, "\", tensors on the ", on_device ? "device" : "host"));
    Arguments arguments = snapshot.arguments(on_device);
    std::unique_ptr<PackedWeights> packed;
    if (call.pack_weights) {
      packed = std::make_unique<PackedWeights>(context(), call.op, arguments);
      packed->replace_weights(arguments);
      if (const ak_kernel* packer = ak_packed_kernel(packed->get()))
        packed_types_.insert(packer->types);
    }
    if (!variant.empty()) {
      arguments.variant = variant.c_str();
      if (!supports(context(), call.op, arguments)) continue;
    }
    Report report;
    ASSERT_NO_THROW(report = autokernel::call(context(), call.op, arguments));
    ASSERT_EQ(report.backend, GetParam().backend);
    ASSERT_STREQ(report.fallback_reason, "");
    if (on_device) snapshot.fetch();
    ASSERT_EQ(first_wrong_element(call.output, expected), "") << report.kernel;
    ASSERT_TRUE(snapshot.undo_output()) << report.kernel << " wrote outside its output";
    if (expected.empty()) continue;
    ASSERT_TRUE(variant.empty() || variant == report.variant) << report.variant;
    ran_.emplace(report.kernel);
    if (variant.empty()) {  // A report names only the main launch.
      const Plan plan(context(), call.op, arguments);
      for (int32_t i = 0; const ak_kernel* kernel = ak_plan_kernel(plan.get(), i); ++i)
        ran_.emplace(kernel->name);
    }
    if (call.pack_weights) packed_types_.insert(type_name(call.output.view.dtype));
  }
}

void OnTarget::expect_every_kernel_ran(const ak_op* op, std::string_view types,
                                       std::string_view word) const {
  // Where a variant is built for several levels, the highest must be the one that ran.
  std::map<std::string, const ak_kernel*> best;
  for (const ak_kernel* kernel : kernels_for(op, GetParam())) {
    if (std::string_view(kernel->types).substr(0, types.size()) != types ||
        std::string_view(kernel->variant).find(word) == std::string_view::npos)
      continue;
    const int capability = context().device().capability;
    if (capability < kernel->lowest_capability ||
        (kernel->highest_capability > 0 && capability > kernel->highest_capability))
      continue;
    const ak_kernel*& entry = best[concat(kernel->types, ".", kernel->variant)];
    if (entry == nullptr || level_includes(kernel->cpu_level, entry->cpu_level)) entry = kernel;
  }
  ASSERT_FALSE(best.empty() && !kIsNarrowed);
  for (const auto& [key, kernel] : best) {
    if (std::string_view(kernel->variant) == "check") continue;  // No report names it; see Indices.
    if (std::string_view(kernel->variant).rfind("pack", 0) == 0) {
      EXPECT_THAT(packed_types_, ::testing::Contains(kernel->types));
    } else {
      EXPECT_THAT(ran_, ::testing::Contains(kernel->name));
    }
  }
}

}  // namespace autokernel::testing
