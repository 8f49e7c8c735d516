// Eight threads at once. `make sanitize` also runs these under ThreadSanitizer.
#include <thread>

#include "tests/support/on_target.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;

constexpr int64_t kSide = 128;

void on_eight_threads(const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  for (int index = 1; index <= 8; ++index) threads.emplace_back(work, index);
  for (std::thread& thread : threads) thread.join();
}

// Scratch, staging, workers, device memory and the thread's last error.
void use_every_part(const Context& context, int value) {
  const std::vector<float> a(kSide * kSide, static_cast<float>(value));
  std::vector<float> c(a.size());
  const Tensor left(a.data(), {kSide, kSide});
  const Tensor result(c.data(), {kSide, kSide});
  ASSERT_EQ(gemm(context, left, left, result).backend, context.device().backend);
  ASSERT_THAT(c, Each(kSide * value * value));

  const DeviceTensor device(context, left);
  add(context, device, device, device);
  context.copy(device, result);
  ASSERT_THAT(c, Each(2 * value));

  const std::vector<uint8_t> flat(size_t{300} * 400, value);
  std::vector<uint8_t> sharp(flat.size());
  const std::vector<uint8_t> table = gamma_table<uint8_t>(0.5);
  sharpen_lut(context, Tensor(flat.data(), {300, 400}), Tensor(table.data(), {256}),
              Tensor(sharp.data(), {300, 400}));
  ASSERT_EQ(std::count(sharp.begin(), sharp.end(), table[value]), 300 * 400);

  EXPECT_REFUSED(add(context, left, Tensor(a.data(), {value + 1}), result), AK_INVALID_ARGUMENT,
                 concat("(", value + 1, ")"));
}

using EightThreads = OnTarget;

TEST_P(EightThreads, ShareOneContext) {
  on_eight_threads([&](int value) {
    for (int round = 0; round < 4; ++round) use_every_part(context(), value);
  });
}

TEST_P(EightThreads, EachMakeAndDestroyContexts) {
  on_eight_threads([&](int value) {
    for (int round = 0; round < 2; ++round) {
      use_every_part(round == 1 && !on_cpu() ? context().on_queue(context().handles().queue)
                                             : Context(options()),
                     value);
    }
  });
}

TEST_P(EightThreads, ShareOnePlanAndItsPackedWeights) {
  const std::vector<float> ones(kSide * kSide, 1);
  const Tensor matrix(ones.data(), {kSide, kSide});
  const PackedWeights packed(context(), ak_gemm_op(), matrix);
  const Tensor weights = packed.tensor();
  const Plan plan(context(), ak_gemm_op(), {{matrix, weights}, {matrix}});
  on_eight_threads([&](int value) {
    std::vector<float> a(ones.size(), static_cast<float>(value));
    for (int round = 0; round < 10; ++round) {
      std::vector<float> c(a.size());
      plan.run({{a.data(), 0}, {weights.data, weights.byte_offset}, {c.data(), 0}});
      ASSERT_THAT(c, Each(kSide * value));
    }
  });
}

ON_EVERY_TARGET(EightThreads);

}  // namespace
}  // namespace autokernel::testing
