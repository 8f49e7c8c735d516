// A fixture for tests that run on every back end and CPU level, with fallback forbidden.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "tests/support/operand.h"

namespace autokernel::testing {

struct Target {
  const char* name;
  ak_backend backend;
  ak_cpu_level level = AK_CPU_BEST;
  bool gpu = false;
  const char* metal_library = "";  // In place of Apple's.
};

inline std::ostream& operator<<(std::ostream& out, const Target& target) {
  return out << target.name;
}

inline constexpr Target kTargets[] = {
    {"cpu_baseline", AK_BACKEND_CPU, AK_CPU_BASELINE},
    {"cpu_avx2", AK_BACKEND_CPU, AK_CPU_AVX2},
    {"cpu_avx512", AK_BACKEND_CPU, AK_CPU_AVX512},
    {"cpu_avx512vbmi", AK_BACKEND_CPU, AK_CPU_AVX512_VBMI},
    {"opencl_cpu", AK_BACKEND_OPENCL},
    {"opencl_gpu", AK_BACKEND_OPENCL, AK_CPU_BEST, true},
    {"cuda", AK_BACKEND_CUDA, AK_CPU_BEST, true},
    {"metal", AK_BACKEND_METAL, AK_CPU_BEST, true},
#ifdef METAL_STAND_IN
    {"metal_stand_in", AK_BACKEND_METAL, AK_CPU_BEST, true, METAL_STAND_IN},
#endif
};

#define ON_EVERY_TARGET(suite)                                     \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(kTargets), \
                           ::testing::PrintToStringParamName())

// The levels that only some ops have kernels for.
inline constexpr Target kDotTargets[] = {{"cpu_avxvnni", AK_BACKEND_CPU, AK_CPU_AVX_VNNI},
                                         {"cpu_avx512vnni", AK_BACKEND_CPU, AK_CPU_AVX512_VNNI},
                                         {"cpu_amx", AK_BACKEND_CPU, AK_CPU_AMX},
                                         {"cpu_dotprod", AK_BACKEND_CPU, AK_CPU_DOTPROD},
                                         {"cpu_i8mm", AK_BACKEND_CPU, AK_CPU_I8MM}};
inline constexpr Target kBf16Targets[] = {{"cpu_avx512bf16", AK_BACKEND_CPU, AK_CPU_AVX512_BF16},
                                          {"cpu_amx", AK_BACKEND_CPU, AK_CPU_AMX}};

// Those of kTargets and kDotTargets for which a quantised op has kernels of its own.
std::vector<Target> quantized_targets(bool on_gpus_too);

#define ON_QUANTIZED_TARGETS(suite, on_gpus_too)                                         \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(quantized_targets(on_gpus_too)), \
                           ::testing::PrintToStringParamName())

struct Expected {
  double value;
  double tolerance = 0;  // At 0, the sign of a zero counts too.
};

struct Call {
  const ak_op* op;
  std::vector<std::optional<Operand>> inputs;
  Operand output;
  std::vector<ak_attribute> attributes{};
  bool pack_weights = false;
};

using Reference = std::function<Expected(const Index&)>;

// Whether AUTOKERNEL_TEST_REQUIRE lists `name`.
bool is_required(const char* name);

// Whether this build left out some ops, types or back ends.
bool is_narrowed_build();

class OnTarget : public ::testing::TestWithParam<Target> {
 protected:
  // Skips the test if the machine lacks the target, unless AUTOKERNEL_TEST_REQUIRE lists it.
  void SetUp() override;
  void TearDown() override;

  const Context& context() const { return *context_; }
  bool on_cpu() const { return GetParam().backend == AK_BACKEND_CPU; }
  bool on_opencl_cpu() const { return GetParam().name == std::string_view("opencl_cpu"); }
  bool has_fma() const {
#ifdef __aarch64__
    return on_cpu();
#else
    return GetParam().level > AK_CPU_BASELINE;
#endif
  }
  ContextOptions options() const;

  // A narrowed build lacks some ops and types. See NEEDS_KERNELS.
  static bool is_left_out(const ak_op* op, DLDataType type);

  // Runs the call as the op chooses, and then as every variant that accepts it. On a GPU back end
  // the tensors keep their layouts in device memory, and one more run passes host tensors. Each
  // result must match `reference`, and no other byte may change. A test is skipped if a narrowed
  // build has left out all of its calls.
  void check_call(const Call& call, const Reference& reference);

  // Fails unless check_call() has run each of the op's kernels for this target: those whose
  // types start with `types`, and whose variants have `word` in their names.
  void expect_every_kernel_ran(const ak_op* op, std::string_view types = "",
                               std::string_view word = "") const;

 private:
  std::string device_index_;
  std::optional<Context> context_;
  std::set<std::string> ran_;
  std::set<std::string> packed_types_;
  bool has_left_out_ = false;
};

#define NEEDS_KERNELS(op, type) \
  if (is_left_out(op, type)) GTEST_SKIP() << "this build left them out"

// The status and message of a call that must throw.
template <class Work>
Error error_from(Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  return {AK_OK, "no error"};
}

#define EXPECT_REFUSED(work, expected_status, text)                                       \
  do {                                                                                    \
    const ::autokernel::Error refusal = ::autokernel::testing::error_from([&] { work; }); \
    EXPECT_EQ(refusal.status(), expected_status) << refusal.what();                       \
    EXPECT_THAT(refusal.what(), ::testing::HasSubstr(text));                              \
  } while (false)

}  // namespace autokernel::testing
